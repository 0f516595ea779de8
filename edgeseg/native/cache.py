"""Where compiled code is kept, in files that are trusted only if they are whole and up to date."""

import os
from pathlib import Path
from typing import NamedTuple

from edgeseg.native import fingerprint
from edgeseg.native.definition import Definition
from edgeseg.saving import replacing

_SEAL_BYTES = 8


def cache_folder() -> Path:
    """`EDGESEG_CACHE_DIR`, or edgeseg's folder in the user's cache. It may not be writable."""
    if chosen := os.environ.get("EDGESEG_CACHE_DIR"):
        return Path(chosen).absolute()
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    # A user may have no home at all. Nothing can be read or made below the null device.
    return (users if users.is_absolute() else Path(os.devnull)) / "edgeseg"


class CacheFile(NamedTuple):
    """A file that ends in a seal over its content and over what it was made from and for."""

    path: Path
    key: str

    @classmethod
    def of(cls, kernel: Definition, kind: str, compiler: str = "") -> CacheFile:
        """The place for one kernel. `compiler` is text that changes when numba's part does."""
        made_by = fingerprint.of_machine() + fingerprint.of_compiler() + compiler
        key = made_by + fingerprint.of_kernel(kernel)
        name = f"{kernel.name}-{fingerprint.digest(key.encode()).hex()}"
        return cls(cache_folder() / kind / name, key)

    def read(self) -> bytes | None:
        """The content, or None if it is missing, damaged or meant for something else."""
        try:
            sealed = self.path.read_bytes()
        except OSError:
            return None
        content = sealed[:-_SEAL_BYTES]
        return content if sealed[-_SEAL_BYTES:] == self._seal(content) else None

    def write(self, content: bytes) -> None:
        """Other processes see the old file or the new one, never a part."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as file:
            file.write(content + self._seal(content))

    def _seal(self, content: bytes) -> bytes:
        return fingerprint.digest(self.key.encode() + content)
