"""Holds the warehouse file for one operation, under its lock and in the current format."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from .. import catalog
from ..connections import Connection, scratch_connection, transaction
from ..errors import WarehouseError
from .attaching import attached, check_magic
from .creating import create
from .locking import locked
from .migrations import create_views, migrate, read_versions, store_views

log = logging.getLogger("opledger")


@contextmanager
def empty(connection: Connection) -> Iterator[None]:
    """A warehouse's tables with no rows, in memory."""
    with attached(connection, Path(":memory:"), "READ_WRITE"):
        migrate(connection, 0)
        yield


@contextmanager
def reading(path: Path, connection: Connection) -> Iterator[None]:
    if not path.exists():
        with empty(connection):
            store_views(connection)
            yield
        return
    check_magic(path)
    with locked(path, exclusive=False), attached(connection, path, "READ_ONLY"):
        version, views_are_current = read_versions(connection, path)
        if version == catalog.format_version():
            if not views_are_current:
                create_views(connection, temporary=True)
            yield
            return
    with closing(scratch_connection()) as writer, writing(path, writer):
        log.info("Upgrading %s to format version %d.", path, catalog.format_version())
    with reading(path, connection):
        yield


@contextmanager
def writing(path: Path, connection: Connection) -> Iterator[None]:
    try:
        if path.exists():
            check_magic(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        connection.execute("RESET checkpoint_threshold")  # a stage has switched checkpoints off
        with locked(path, exclusive=True):
            if not path.exists():
                create(connection, path)
            with attached(connection, path, "READ_WRITE"), transaction(connection):
                version, views_are_current = read_versions(connection, path)
                if version < catalog.format_version() or not views_are_current:
                    migrate(connection, version)
                    store_views(connection)
                yield
    except (
        OSError,
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
    ) as error:
        raise WarehouseError(f"{path} could not be written: {error}") from error
