"""What this machine can really give."""

import functools
import os
from pathlib import Path

import psutil

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# For cgroup v2 and v1: the limit's file, the usage's file, and the line of reclaimable file cache.
_V2 = ("memory.max", "memory.current", "inactive_file")
_V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_bytes() -> int:
    """Memory that can be had without swapping. psutil alone sees past a container's limit."""
    memory = psutil.virtual_memory()
    free = memory.available
    for folder, (limit_file, usage_file, cache_line) in _limited_groups(memory.total):
        limit = (folder / limit_file).read_text().strip()
        if limit.isdigit():
            statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            used = int((folder / usage_file).read_text()) - int(statistics.get(cache_line, 0))
            free = min(free, max(0, int(limit) - used))
    return free


@functools.cache
def _limited_groups(total_bytes: int) -> list[tuple[Path, tuple[str, str, str]]]:
    """This process's control groups, and those above them, that hold less than the machine."""
    limited = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, files = (_GROUPS / "memory", _V1) if controllers else (_GROUPS, _V2)
        group = Path(path.lstrip("/"))
        for folder in (root / part for part in (group, *group.parents)):
            if os.access(folder / files[0], os.R_OK):
                limit = (folder / files[0]).read_text().strip()
                if limit.isdigit() and int(limit) < total_bytes:
                    limited.append((folder, files))
    return limited
