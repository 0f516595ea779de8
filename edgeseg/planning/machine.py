"""What this machine can really give."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import psutil

from edgeseg.native.kernel import kernel

RUNTIME_BYTES = 256 << 20  # more than loading the kernels takes
_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


class _Names(NamedTuple):
    """What one version of control groups calls its files, and the lines of memory.stat."""

    limit: str
    usage: str
    cache: tuple[str, str, str]  # file pages: inactive, active, and mapped by some process


_V2 = _Names("memory.max", "memory.current", ("inactive_file", "active_file", "file_mapped"))
_V1 = _Names(
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_inactive_file", "total_active_file", "total_mapped_file"),
)


def cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_bytes() -> int:
    """Memory that can be had without swapping. psutil alone misses a container's limit."""
    memory = psutil.virtual_memory()
    free = memory.available
    for folder, names in _limited_groups(memory.total):
        limit = (folder / names.limit).read_text().strip()
        if limit.isdigit():
            statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            inactive, active, mapped = (int(statistics.get(line, 0)) for line in names.cache)
            # Photos that were read earlier stay in the cache, but the kernel drops them on demand.
            used = int((folder / names.usage).read_text()) - inactive - max(0, active - mapped)
            free = min(free, max(0, int(limit) - used))
    return free


@kernel
def load_runtime() -> None:
    """Does nothing, but running any kernel takes the runtime's memory out of what is free."""


@functools.cache
def _limited_groups(total_bytes: int) -> list[tuple[Path, _Names]]:
    """This process's control groups, and those above them, that hold less than the machine."""
    limited = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, names = (_GROUPS / "memory", _V1) if controllers else (_GROUPS, _V2)
        group = Path(path.lstrip("/"))
        for folder in (root / part for part in (group, *group.parents)):
            if os.access(folder / names.limit, os.R_OK):
                limit = (folder / names.limit).read_text().strip()
                if limit.isdigit() and int(limit) < total_bytes:
                    limited.append((folder, names))
    return limited
