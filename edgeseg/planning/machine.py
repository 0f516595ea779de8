"""What this machine can really give."""

import functools
import logging
import os
import re
import sys
from pathlib import Path
from typing import cast

lazy import psutil

from edgeseg.errors import EdgesegError
from edgeseg.native.kernel import Kernel, kernel
from edgeseg.native.library import library_file
from edgeseg.planning.units import format_bytes

RUNTIME_BYTES = 256 << 20  # more than loading the kernels takes
_FIRST_RUN_BYTES = 300_000_000  # what importing numba and compiling add to a call
_MEMORY = Path("/proc/meminfo")
_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# The names in both versions of control groups. Past memory.high a process is slowed to a crawl.
_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")
_USAGE = ("memory.current", "memory.usage_in_bytes")
_CACHE_V2 = ("inactive_file", "active_file", "file_mapped")
_CACHE_V1 = ("total_inactive_file", "total_active_file", "total_mapped_file")


def is_linux() -> bool:
    """Whether there is a Linux kernel to ask, through /proc."""
    return sys.platform == "linux" and os.access("/proc/self/status", os.R_OK)


def require_linux(feature: str) -> None:
    """Segmenting works anywhere, but measuring and linking native code don't."""
    if not is_linux():
        raise EdgesegError(f"{feature} needs Linux, with /proc: run it there, as on the board.")


def cores() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1


def free_bytes() -> int:
    """Memory that can be had without swapping, within a container's limit too."""
    if not is_linux():
        return psutil.virtual_memory().available
    # Importing psutil would be a twentieth of a cold start.
    sizes = dict(re.findall(r"^(Mem\w+): +(\d+) kB", _MEMORY.read_text(), re.MULTILINE))
    total, free = (int(sizes[name]) << 10 for name in ("MemTotal", "MemAvailable"))
    for folder in _limited_groups(total):
        if (limit := _least(folder, _LIMITS, total)) < total:
            lines = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            cache = _CACHE_V1 if "total_inactive_file" in lines else _CACHE_V2
            inactive, active, mapped = (int(lines.get(name, 0)) for name in cache)
            # Photos that were read earlier stay in the cache, but the kernel drops them on demand.
            used = _least(folder, _USAGE, 0) - inactive - max(0, active - mapped)
            free = min(free, max(0, limit - used))
    return free


@functools.cache
def load_runtime() -> None:
    """Take the runtime's memory out of what is free. If it may not fit, first say what to do."""
    free = free_bytes()
    if free < _FIRST_RUN_BYTES and not library_file(cast(Kernel, _nothing).definitions[""]).read():
        logging.getLogger("edgeseg").warning(
            f"only {format_bytes(free)} is free, and numba takes up to "
            f"{format_bytes(_FIRST_RUN_BYTES)} of it while it compiles. Run `edgeseg compile` "
            "once, with gcc installed: it needs less, and later runs will not load numba."
        )
    _nothing()


@kernel
def _nothing() -> None:
    """Running any kernel loads the runtime."""


@functools.cache
def _limited_groups(total_bytes: int) -> list[Path]:
    """This process's control groups, and those above them, that hold less than the machine."""
    limited = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            root, group = _GROUPS / "memory" if controllers else _GROUPS, Path(path.lstrip("/"))
            limited += [root / part for part in (group, *group.parents)]
    return [folder for folder in limited if _least(folder, _LIMITS, total_bytes) < total_bytes]


def _least(folder: Path, names: tuple[str, ...], default: int) -> int:
    """The smallest number in those of the files that are there."""
    texts = ((folder / n).read_text().strip() for n in names if os.access(folder / n, os.R_OK))
    return min((int(text) for text in texts if text.isdigit()), default=default)
