"""Writing a file so that it is either whole or untouched."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO


def identity(path: str | os.PathLike[str]) -> object:
    """The same for every name of a file."""
    try:
        status = Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:48]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # boards lose power
        partial.replace(target)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)
