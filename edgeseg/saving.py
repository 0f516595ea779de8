"""Writing a file so that it is either whole or untouched, and stays the kind of file that it is."""

import contextlib
import os
import re
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO
lazy import shutil
lazy import tempfile

from edgeseg.errors import OptionError

try:
    import fcntl
except ImportError:  # Windows, which needs no lock: it doesn't delete a file that is open
    fcntl = None  # type: ignore[assignment]

_NAME_KEPT = 48  # characters of a target's name in that of its part file
_PART = re.compile(r"\.(.*)\.[0-9a-f]{8}\.part", re.DOTALL)


def identity(path: str | os.PathLike[str]) -> object:
    """The same for every name of a file."""
    try:
        status = Path(path).stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def spare(path: str | os.PathLike[str], *needed: str | os.PathLike[str] | None) -> None:
    """Refuse to write to any of those files, under whatever name."""
    if identity(path) in map(identity, filter(None, needed)):
        raise OptionError(
            f"writing {os.fspath(path)!r} would replace the image or another file that is needed: "
            "choose another name."
        )


def start_of(path: str | os.PathLike[str]) -> bytes:
    """Enough of a file to see who wrote it. Nothing of a pipe, which looking would use up."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that it may not see)
        return b""
    try:
        with Path(path).open("rb") as file:
            return file.read(128)
    except OSError:
        return b"unreadable"  # so it is nobody's to replace


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A binary file whose content goes to `path` only if the block ends without an error."""
    given = Path(path)
    try:
        descriptor = _descriptor_of(given)
        is_renamed = descriptor is None and _is_renamable(given)
        with _renamed(given.resolve()) if is_renamed else _copied(given, descriptor) as file:
            yield file
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".part")):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def remove_abandoned_parts(targets: Iterable[Path]) -> None:
    """Delete the part files of these targets whose writers were killed."""
    names = defaultdict(set)
    for target in (Path(os.path.realpath(path)) for path in targets):
        names[target.parent].add(target.name[:_NAME_KEPT])
    for folder in names:
        for part in folder.glob(".*.part"):
            if (match := _PART.fullmatch(part.name)) and match[1] in names[folder]:
                with contextlib.suppress(OSError), contextlib.ExitStack() as held:
                    if fcntl:
                        file = held.enter_context(part.open("r+b"))
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    part.unlink()


def _descriptor_of(path: Path) -> int | None:
    """For a name such as /dev/stdout. Opening that again would erase a log that `>>` opened."""
    with contextlib.suppress(FileNotFoundError):
        path.stat()  # raises for links that go round in a circle
    while os.path.realpath(path.parent) != os.path.realpath("/dev/fd"):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdecimal() else None


def _is_renamable(path: Path) -> bool:
    """Whether a new file can stand in for what is there: no pipe, hard link or another's file."""
    if not path.exists():
        return True
    status = path.stat()
    is_own = not hasattr(os, "geteuid") or (
        os.geteuid() == 0
        or (status.st_uid == os.geteuid() and status.st_gid in (os.getegid(), *os.getgroups()))
    )
    is_plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1
    effective = os.access in os.supports_effective_ids
    places = path, path.resolve().parent  # a read-only file is left for `open` to refuse
    return (
        is_plain and is_own and all(os.access(p, os.W_OK, effective_ids=effective) for p in places)
    )


@contextlib.contextmanager
def _renamed(target: Path) -> Iterator[IO[bytes]]:
    with contextlib.ExitStack() as held:
        while True:
            part = target.with_name(f".{target.name[:_NAME_KEPT]}.{os.urandom(4).hex()}.part")
            file = part.open("xb")
            held.callback(part.unlink, missing_ok=True)
            held.callback(file.close)
            if fcntl:  # the lock shows that the writer is alive, and outlasts `file`
                held.callback(os.close, os.dup(file.fileno()))
                with contextlib.suppress(OSError):  # some network disks have no locks
                    fcntl.flock(file, fcntl.LOCK_EX)
            if part.exists():  # or it was taken for abandoned just before it was locked
                break
        with contextlib.suppress(OSError):  # the target is new, or its disk keeps none of these
            status = target.stat()
            shutil.copystat(target, part)
            os.utime(part)
            if hasattr(os, "chown"):
                os.chown(part, status.st_uid, status.st_gid)
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # boards lose power
        part.replace(target)


@contextlib.contextmanager
def _copied(path: Path, descriptor: int | None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        for stream in filter(None, (sys.stdout, sys.stderr) if descriptor is not None else ()):
            stream.flush()  # what was printed earlier comes first
        with open(path if descriptor is None else os.dup(descriptor), "wb") as target:  # noqa: PTH123
            shutil.copyfileobj(file, target)
