"""Recognises running out of memory, which libraries mostly report as some other error."""

import mmap
import re
import sys
from contextlib import suppress
from pathlib import Path

import duckdb

if sys.platform == "linux":
    import resource

_NO_MEMORY = re.compile(
    r"failed to map segment|cannot map zero-fill|annot allocate memory|bad_alloc"
)
# These have other causes too, so they count only under a limit.
_NO_STACK = re.compile(r"can't start new thread|Resource temporarily unavailable")
# This close to the limit, libraries fail in ways too many to list.
_NEAR = 16 << 20


def address_space_limit() -> int | None:
    """In bytes, as `ulimit -v` or a scheduler has set it."""
    if sys.platform != "linux":
        return None
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def require_room(mebibytes: int) -> None:
    """Raises MemoryError without this much address space. Call it before native code that would
    abort or hang for lack of it."""
    if address_space_limit():
        try:
            mmap.mmap(-1, mebibytes << 20, mmap.MAP_PRIVATE, prot=0).close()
        except OSError as error:
            raise MemoryError from error


def shortage(error: BaseException | None) -> str | None:
    """What to tell the user, if `error` or one behind it came of a lack of memory."""
    limit = address_space_limit()
    if limit and limit - _peak_address_space() < _NEAR:
        return _ran_out(limit)
    while error is not None:
        if (
            isinstance(error, MemoryError)
            or _NO_MEMORY.search(str(error))
            or (limit and isinstance(error, duckdb.OutOfMemoryException))
            or (limit and _NO_STACK.search(str(error)))
        ):
            return _ran_out(limit)
        error = error.__cause__ or error.__context__
    return None


def _peak_address_space() -> int:
    with suppress(OSError):
        if peak := re.search(rb"VmPeak:\s*(\d+) kB", Path("/proc/self/status").read_bytes()):
            return int(peak[1]) << 10
    return 0


def _ran_out(limit: int | None) -> str:
    if limit is None:
        return "Memory ran out."
    return (
        f"Memory ran out: this process may use {limit >> 20:,} MiB of address space. Raise that "
        "limit, which `ulimit -v` or the job's scheduler sets."
    )
