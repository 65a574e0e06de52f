"""The cores and the memory that this process may use, which in a container are not the host's.

DuckDB looks at neither the processor affinity nor the control groups above the process's own.
"""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def cores() -> int:
    limits = [len(os.sched_getaffinity(0))] if hasattr(os, "sched_getaffinity") else []
    for group in _groups("cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or version_1:
            case [quota, period] if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits, default=os.cpu_count() or 1)


@cache
def memory_limit() -> int | None:
    """In bytes. None if it may use all of the host's."""
    files = (
        g / name for g in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes")
    )
    limit = min((number for file in files for number in _numbers(file)), default=None)
    is_lower = limit and limit < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return limit if is_lower else None


def release_freed_memory() -> None:
    """glibc keeps what Python and NumPy have freed, where DuckDB's allocator cannot reuse it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _groups(controller: str) -> Iterator[Path]:
    """The process's own and those above it. A container may see only the topmost."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                root = _GROUPS / controller if controllers else _GROUPS
                yield from (root / each for each in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    """Empty if the file is missing, or says `max`."""
    with suppress(OSError, ValueError):
        return list(map(int, file.read_text().split()))
    return []
