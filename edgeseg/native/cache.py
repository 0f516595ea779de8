"""Where compiled code is kept, and the fingerprint that tells when it is stale."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edgeseg.native.kernel import HELPERS


def cache_folder() -> Path:
    """`EDGESEG_CACHE_DIR`, or edgeseg's folder in the user's cache. It may not be writable."""
    if chosen := os.environ.get("EDGESEG_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "edgeseg"


def fingerprint(function: Callable[..., Any]) -> str:
    """Changes with the source of a kernel, of the helpers that it reaches, and their constants.

    numba's own check sees only the kernel's file.
    """
    digest = hashlib.sha256(_file_digest(function.__code__.co_filename))
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, int | float | tuple):
            digest.update(repr(value).encode())
        elif callable(value) and value in HELPERS:
            digest.update(fingerprint(value).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
