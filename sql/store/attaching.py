"""Attaches the file to a connection, once no other program holds it."""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from .. import catalog
from ..connections import Connection
from ..errors import WarehouseError
from .locking import wait_limit_s

log = logging.getLogger("opledger")

_DUCKDB_MAGIC = b"DUCK"


@contextmanager
def attached(connection: Connection, path: Path, options: str) -> Iterator[None]:
    _attach(connection, path, options)
    try:
        connection.execute("USE warehouse")
        yield
    finally:
        # A checkpoint that fails here loses nothing: the commit is in the write-ahead log.
        with suppress(duckdb.Error):
            connection.execute("USE memory; DETACH warehouse")


def _attach(connection: Connection, path: Path, options: str) -> None:
    limit = wait_limit_s(default=10)
    deadline = time.monotonic() + limit
    announced = False
    while True:
        try:
            connection.execute(
                f"ATTACH {catalog.quote(str(path))} AS warehouse (TYPE duckdb, {options})"
            )
            return
        except duckdb.Error as error:
            holder = _holder(str(error))
            if holder is None:
                raise WarehouseError(f"{path} could not be opened: {error}") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"{path} is still held by {holder} after {limit:g} s. Close it there, or "
                    "set OPLEDGER_LOCK_TIMEOUT to wait longer."
                ) from error
            if not announced:
                log.warning("%s is held by %s. Waiting up to %g s.", path, holder, limit)
                announced = True
            time.sleep(0.1)


def _holder(message: str) -> str | None:
    """Who has the file open, if that is what a DuckDB error is about."""
    if named := re.search(r"(?:held|open) in\s+(.*?\(PID \d+\))", message):
        return named[1]
    if "file handle conflict" in message:
        return "another DuckDB connection in this process"
    return "another process" if "Could not set lock" in message else None


def check_magic(path: Path) -> None:
    try:
        with path.open("rb") as file:
            head = file.read(12)
    except OSError as error:
        raise WarehouseError(f"{path} could not be opened: {error.strerror}.") from error
    if head[8:] != _DUCKDB_MAGIC:
        raise foreign(path, "it is not a DuckDB file" if head else "it is empty")


def foreign(path: Path, cause: str) -> WarehouseError:
    return WarehouseError(
        f"{path} is not an opledger warehouse: {cause}. It was left untouched; "
        "name another file with --db."
    )
