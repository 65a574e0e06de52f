"""Drops runs' raw events, and gives the disk space back."""

import os
import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import duckdb

from ..engine import catalog, sharing
from ..engine.connections import Connection, scratch_connection
from ..engine.errors import WarehouseError
from ..engine.tables import EVENT_TABLES, TIMELINE_TABLES
from . import creating, file, logs, runs
from .attaching import attached
from .locking import locked
from .runs import Run


def drop_events(path: Path, chosen: Iterable[Run]) -> None:
    run_ids = [run.run_id for run in chosen]
    with closing(scratch_connection()) as connection, file.writing(path, connection):
        runs.delete_rows(connection, run_ids, (*EVENT_TABLES, *TIMELINE_TABLES))
        connection.execute(
            "UPDATE _runs SET is_pruned = true WHERE run_id IN (SELECT unnest(?::VARCHAR[]))",
            [run_ids],
        )


def compact(path: Path) -> None:
    """DuckDB reuses the space of deleted rows but never returns it, so the file is copied."""
    try:
        with (
            locked(path, exclusive=True),
            closing(scratch_connection()) as connection,
            attached(connection, path, "READ_ONLY"),  # which keeps other programs from writing
            creating.drafting(path) as draft,
        ):
            if logs.has_log(path):
                raise OSError("another program has just written to it")
            _copy(connection, draft)
            sharing.share(draft, like=path)
            shutil.copystat(path, draft)  # for its access lists
            os.utime(draft)
            if _owners(draft) == _owners(path):
                draft.replace(path)
            else:
                _rewrite_in_place(path, draft)
    except (OSError, duckdb.Error) as error:
        raise WarehouseError(
            f"{path} could not be compacted: {error}. The events are dropped, and later runs will "
            "use their space. To give it back, `opledger prune` needs room for a copy of what is "
            "left: free some, or move the file to another disk and prune it there."
        ) from error


def _copy(connection: Connection, draft: Path) -> None:
    connection.execute(
        f"""
        ATTACH {catalog.quote(str(draft))} AS new ({creating.NEW_FILE_OPTIONS});
        USE new;
        COPY FROM DATABASE warehouse TO new;
        CHECKPOINT new;
        USE warehouse;
        DETACH new;
        """
    )


def _owners(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_uid, status.st_gid


def _rewrite_in_place(path: Path, draft: Path) -> None:
    """Compacts the file while keeping its owner, which only root could set on a copy. The copy
    takes its place while the original is overwritten, and then the original is put back."""
    import fcntl

    spare = creating.spare_name(path)
    os.link(path, spare)
    with draft.open("r+b") as copy, spare.open("r+b") as original:
        for each in (copy, original):  # as DuckDB locks a file that it writes
            fcntl.lockf(each, fcntl.LOCK_EX | fcntl.LOCK_NB)
        draft.replace(path)
        shutil.copyfileobj(copy, original)
        original.truncate()
        original.flush()
        os.fsync(original.fileno())
        spare.replace(path)
