"""The lock file that readers and writers pass before they open the warehouse.

The file is an empty SQLite database, used for its locks alone. They are what we need: shared or
exclusive, a waiting writer holds back new readers, they work between threads as well as
processes on every platform, and the system drops them when their holder dies.
"""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import WarehouseError

# SQLite's own wait cannot be interrupted, so it comes in slices that let Ctrl-C through.
_WAIT_SLICE_S = 1.0


def wait_limit_s(default: float) -> float:
    text = os.environ.get("OPLEDGER_LOCK_TIMEOUT")
    if not text:
        return default
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise WarehouseError(f"OPLEDGER_LOCK_TIMEOUT must be a number of seconds, not {text!r}.")
    return seconds


@contextmanager
def locked(warehouse: Path, *, exclusive: bool) -> Iterator[None]:
    lock_file = _lock_file(warehouse)
    try:
        lock = sqlite3.connect(lock_file, timeout=_WAIT_SLICE_S, isolation_level=None)
    except sqlite3.OperationalError as error:
        if exclusive:
            raise WarehouseError(
                f"{warehouse} cannot be written: is its folder read-only?"
            ) from error
        lock = sqlite3.connect(":memory:")  # a read-only folder has no writers to wait for
    with closing(lock):
        _acquire(lock, lock_file, exclusive)
        yield


def writer_is_waiting(warehouse: Path) -> bool:
    """Whether the lock file turns a new reader away. A lake has none."""
    if not warehouse.is_file():
        return False
    address = f"{_lock_file(warehouse).as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, timeout=0, uri=True)) as lock:
            lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _lock_file(warehouse: Path) -> Path:
    return warehouse.with_name(warehouse.name + ".lock")


def _acquire(lock: sqlite3.Connection, lock_file: Path, exclusive: bool) -> None:
    limit = wait_limit_s(default=300)
    deadline = time.monotonic() + limit
    while True:
        try:
            if exclusive:
                lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE" if exclusive else "BEGIN")
            lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
            return
        except sqlite3.DatabaseError as error:
            lock.rollback()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise WarehouseError(f"{lock_file} cannot be used as a lock: {error}.") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"Waited {limit:g} s for another opledger command to release {lock_file}. "
                    "Try again, or set OPLEDGER_LOCK_TIMEOUT to more seconds."
                ) from error
