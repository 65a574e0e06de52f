"""Avoids dropping locks that other code in this process holds, such as a notebook's DuckDB.

Closing any descriptor of a file drops every POSIX lock that the process has on that file.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PAGE = 4096


def head(path: Path, size: int) -> bytes:
    """The start of a file that may be a database, or its lock."""
    if not (length := path.stat().st_size):
        return b""
    for descriptor in _descriptors(path) if length % _PAGE == 0 else ():
        with suppress(OSError):
            return os.pread(descriptor, size, 0)
    with path.open("rb") as file:
        return file.read(size)


def restore_read_locks(path: Path) -> None:
    """DuckDB lets a process read a file through two connections, and closing one unlocks both."""
    for descriptor in _descriptors(path):
        import fcntl

        with suppress(OSError):
            if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
                fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _descriptors(path: Path) -> Iterator[int]:
    with suppress(OSError):
        wanted = path.stat()
        for name in os.listdir("/dev/fd"):  # noqa: PTH208
            with suppress(OSError):
                if os.path.samestat(os.fstat(int(name)), wanted):
                    yield int(name)
