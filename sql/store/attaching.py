"""Attaches the file to a connection, once no other program holds it."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from ..engine import catalog, open_files
from ..engine.connections import Connection
from ..engine.errors import WarehouseError
from ..engine.exhaustion import shortage
from .locking import lock_file, wait_limit_s

log = logging.getLogger("opledger")

# Without the write-ahead log, a write is committed only by its checkpoint. If the disk fills up
# before then, the write can be undone and its space given back.
WRITING = "READ_WRITE, RECOVERY_MODE no_wal_writes"


@contextmanager
def attached(connection: Connection, path: Path, options: str) -> Iterator[None]:
    _attach(connection, path, options)
    try:
        connection.execute("USE warehouse")
        yield
    finally:
        with suppress(duckdb.Error):  # a failed write leaves the connection unusable
            connection.execute("USE memory; DETACH warehouse")
        if options == "READ_ONLY":
            open_files.restore_read_locks(path)


def _attach(connection: Connection, path: Path, options: str) -> None:
    limit = wait_limit_s(default=10)
    deadline = time.monotonic() + limit
    announced = False
    while True:
        try:
            inode = _inode(path)
            connection.execute(
                f"ATTACH {catalog.quote(str(path))} AS warehouse (TYPE duckdb, {options})"
            )
            if inode in (None, _inode(path)):
                return
            connection.execute("DETACH warehouse")  # a prune has replaced it meanwhile
        except duckdb.Error as error:
            if "not a valid DuckDB database" in str(error):
                raise _not_duckdb(path) from error
            holder = _holder(str(error))
            if holder is None:
                cause = shortage(error) or error
                raise WarehouseError(f"{path} could not be opened: {cause}") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"{path} is still held by {holder} after {limit:g} s. Close it there, or "
                    "set OPLEDGER_LOCK_TIMEOUT to wait longer."
                ) from error
            if not announced:
                log.warning("%s is held by %s. Waiting up to %g s.", path, holder, limit)
                announced = True
            time.sleep(0.1)


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _holder(message: str) -> str | None:
    """Who has the file open, if that is what a DuckDB error is about."""
    if named := re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", message):
        return named[1]
    if "file handle conflict" in message:
        return "another DuckDB connection in this process"
    return "another process" if "Could not set lock" in message else None


def is_duckdb(path: Path) -> bool:
    return open_files.head(path, 12)[8:] == b"DUCK"


def check_magic(path: Path) -> None:
    """So that a mistyped path gets no lock file beside it."""
    try:
        if not lock_file(path).exists() and not is_duckdb(path):
            raise _not_duckdb(path)
    except OSError as error:
        raise WarehouseError(f"{path} could not be opened: {error.strerror}.") from error


def _not_duckdb(path: Path) -> WarehouseError:
    return foreign(path, "it is not a DuckDB file" if path.stat().st_size else "it is empty")


def foreign(path: Path, cause: str) -> WarehouseError:
    return WarehouseError(
        f"{path} is not an opledger warehouse: {cause}. It was left untouched; "
        "name another file with --db."
    )
