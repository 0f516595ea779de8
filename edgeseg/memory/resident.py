"""What the kernel knows of this process's resident memory."""

import contextlib
import ctypes
import functools
import re
from collections.abc import Callable
from pathlib import Path

import psutil

_STATUS = Path("/proc/self/status")
_CLEAR_REFS = Path("/proc/self/clear_refs")
_LIBRARY = re.compile(r"\.so(\.|$)|/python[\d.]*$")
_M_MMAP_THRESHOLD = -3  # from glibc's malloc.h
_forgotten_peak = 0


def current() -> int:
    """Resident bytes now."""
    return psutil.Process().memory_info().rss


def high_water_mark() -> int:
    """The most resident bytes since the mark was last reset."""
    return _status("VmHWM")


def reset_high_water_mark() -> int:
    """Lower the mark to the present size, and return it. Some sandboxes leave it where it is."""
    global _forgotten_peak
    _forgotten_peak = process_peak()
    with contextlib.suppress(OSError):
        _CLEAR_REFS.write_text("5")
    return high_water_mark()


def process_peak() -> int:
    """The most resident bytes since the process began."""
    return max(_forgotten_peak, high_water_mark())


def release_freed_heap() -> None:
    """Give freed memory back to the kernel, so that using it again shows as growth."""
    _glibc("malloc_trim")(0)


def return_large_blocks() -> None:
    """Left alone, glibc keeps the last image's freed pixels, for each thread, beside the next's."""
    _glibc("mallopt")(_M_MMAP_THRESHOLD, 1 << 17)


def mapped_from_files() -> int:
    """Resident bytes that are pages of files."""
    return _status("RssFile")


def mapped_from_libraries() -> int:
    """The part of those that is machine code and its tables."""
    return _mapped_from_libraries(mapped_from_files())


@functools.lru_cache(1)
def _mapped_from_libraries(_from_files: int) -> int:
    """Reading every mapping is slow, so it is done again only when the total has moved."""
    maps = psutil.Process().memory_maps()
    return sum(part.rss - part.anonymous for part in maps if _LIBRARY.search(part.path))


@functools.cache
def _glibc(function: str) -> Callable[..., object]:
    try:
        return getattr(ctypes.CDLL(None), function)
    except AttributeError, OSError, TypeError:  # other C libraries have none, and keep little
        return lambda *_arguments: None


def _status(field: str) -> int:
    found = re.search(rf"^{field}:\s*(\d+)".encode(), _STATUS.read_bytes(), re.MULTILINE)
    return int(found[1]) << 10 if found else 0
