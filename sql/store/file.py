"""Holds the warehouse file for one operation, under its lock and in the current format."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from ..engine import catalog
from ..engine.connections import Connection, scratch_connection, transaction
from ..engine.errors import WarehouseError, require_utf8
from . import creating, logs, space, users_objects
from .attaching import WRITING, attached, check_magic
from .locking import locked
from .migrations import migrate, overlay, read_versions, show_as_migrated, store_views

log = logging.getLogger("opledger")

_WRITE_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)


@contextmanager
def empty(connection: Connection) -> Iterator[None]:
    """A warehouse's tables with no rows, in memory."""
    with attached(connection, Path(":memory:"), "READ_WRITE"):
        migrate(connection, 0)
        yield


@contextmanager
def reading(path: Path, connection: Connection) -> Iterator[None]:
    if not path.exists():
        overlay(connection, None)
        with empty(connection):
            store_views(connection)
            yield
        return
    check_magic(path)
    with locked(path, exclusive=False), attached(connection, path, "READ_ONLY"):
        show_as_migrated(connection, path)
        yield


@contextmanager
def writing(path: Path, connection: Connection) -> Iterator[None]:
    require_utf8(str(path), WarehouseError)
    try:
        if path.exists():
            check_magic(path)
            if not os.access(path, os.W_OK):
                raise WarehouseError(
                    f"{path} is read-only for you. Its owner can share it with `chmod g+w`."
                )
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path, exclusive=True):
            if not path.exists():
                creating.create(connection, path)
            logs.create_folders(path)
            if logs.belongs_to_another_user(path):
                with attached(connection, path, "READ_ONLY"):  # so that nobody is writing the log
                    logs.adopt(path)
            with _trimmed_on_failure(path, connection), attached(connection, path, WRITING):
                version, views_are_current = read_versions(connection, path)
                creating.remove_drafts(path)
                space.trim(connection, path)
                renamed = []
                with transaction(connection):
                    if version < catalog.format_version() or not views_are_current:
                        renamed = users_objects.rename_conflicts(connection, version)
                        migrate(connection, version)
                        store_views(connection)
                    yield
                connection.execute("CHECKPOINT warehouse")
                for message in renamed:
                    log.warning("%s: %s", path, message)
    except _WRITE_ERRORS as error:
        raise WarehouseError(f"{path} could not be written: {space.explained(error)}") from error


@contextmanager
def _trimmed_on_failure(path: Path, connection: Connection) -> Iterator[None]:
    """Gives back the disk space that a failed write took."""
    try:
        yield
    except _WRITE_ERRORS:
        connection.close()  # DuckDB may refuse it all else, even to detach
        with (
            suppress(WarehouseError, *_WRITE_ERRORS),
            closing(scratch_connection()) as fresh,
            attached(fresh, path, "READ_ONLY"),
        ):
            space.trim(fresh, path)
        raise
