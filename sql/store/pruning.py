"""Drops runs' raw events, and gives the disk space back."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import duckdb

from .. import catalog
from ..connections import scratch_connection
from ..errors import WarehouseError
from ..tables import EVENT_TABLES
from . import creating, file, runs
from .locking import locked
from .runs import Run


def drop_events(path: Path, chosen: Iterable[Run]) -> None:
    run_ids = [run.run_id for run in chosen]
    with closing(scratch_connection()) as connection, file.writing(path, connection):
        runs.delete_rows(connection, run_ids, EVENT_TABLES)
        connection.execute(
            "UPDATE _runs SET is_pruned = true WHERE run_id IN (SELECT unnest(?::VARCHAR[]))",
            [run_ids],
        )


def compact(path: Path) -> None:
    """DuckDB reuses the space of deleted rows but never returns it, so the file is copied."""
    try:
        with locked(path, exclusive=True), creating.replacing(path) as draft:
            _copy(path, draft)
            shutil.copymode(path, draft)
    except (OSError, duckdb.Error) as error:
        raise WarehouseError(
            f"{path} could not be compacted, and is as it was: {error}. Compacting needs room "
            "for a copy; run `opledger prune` again when there is some."
        ) from error


def _copy(path: Path, draft: Path) -> None:
    with closing(scratch_connection()) as connection:
        connection.execute(
            f"""
            ATTACH {catalog.quote(str(path))} AS old (TYPE duckdb);
            CHECKPOINT old;
            ATTACH {catalog.quote(str(draft))} AS new ({creating.NEW_FILE_OPTIONS});
            USE new;
            COPY FROM DATABASE old TO new;
            CHECKPOINT new;
            """
        )
