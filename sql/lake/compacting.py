"""Folds the manifests and the small tables of a lake's runs into a new index."""

import logging
from contextlib import closing

import duckdb

from ..engine import run_files, scratch
from ..engine.connections import scratch_connection
from ..engine.errors import WarehouseError
from ..engine.tables import STORED_TABLES
from ..store import file
from . import index, tables
from .index import FILE_LIST, INDEXED_TABLES, Index
from .manifests import Lake, Snapshot

log = logging.getLogger("opledger")

# Every command opens these runs' files one by one.
_MOST_OUTSIDE_THE_INDEX = 16


def compact(lake: Lake) -> int:
    """Makes the index from the manifests alone, and returns the number of runs."""
    lake.upgrade_marker()
    while not _write_index(lake, snapshot := lake.snapshot(use_index=False)):
        pass
    return sum(map(bool, snapshot.manifests.values()))


def update_index(lake: Lake) -> None:
    """Makes a new index if many runs have changed. The lake works without it, so a failure only
    warns."""
    try:
        if len((snapshot := lake.snapshot()).manifests) > _MOST_OUTSIDE_THE_INDEX:
            lake.upgrade_marker()
            _write_index(lake, snapshot)
    except WarehouseError as error:
        log.warning("The lake's index was not brought up to date. %s", error)


def replace_all_indexes(lake: Lake) -> None:
    """Makes a new index, and deletes the files of all earlier ones at once."""
    # Listed before the new index is made, so that none of them can be newer than it.
    if earlier := index.folders(lake.folder):
        try:
            while not _write_index(lake, lake.snapshot()):
                pass
        except WarehouseError:
            compact(lake)
        for folder in earlier:
            lake.folder.remove_tree(folder)


def _write_index(lake: Lake, snapshot: Snapshot) -> bool:
    """False if another writer published an index first."""
    new = Index.after(snapshot.edition)
    listed = [
        f"{run_id} {table} {digest} {version}"
        for table in STORED_TABLES
        if table not in INDEXED_TABLES
        for run_id, digest, version in snapshot.files(table)
    ]
    with (
        scratch.folder() as folder,
        closing(scratch_connection(temp_directory=str(folder))) as connection,
        file.empty(connection),
        tables.opened(lake, snapshot, connection) as files,
    ):
        files.substitute(INDEXED_TABLES)
        earlier = snapshot.index and f"UNION ALL {files.indexed_rows(snapshot.index, FILE_LIST)}"
        paths = {
            table: folder / run_files.file_name(table) for table in (*INDEXED_TABLES, FILE_LIST)
        }
        try:
            connection.execute(
                f"""
                CREATE TABLE {FILE_LIST} AS
                SELECT p[1] AS run_id, p[2] AS table_name, p[3] AS digest, p[4]::INTEGER AS format
                FROM (SELECT string_split(unnest(string_split(?, ',')), ' ') AS p)
                WHERE len(p) = 4
                {earlier or ""}
                """,
                [",".join(listed)],
            )
            for table, path in paths.items():
                run_files.copy(connection, f"FROM {table} ORDER BY run_id", path)
        except duckdb.Error as error:
            raise WarehouseError(f"{lake.location} could not be compacted: {error}") from error
        lake.folder.write_all({new.file(table): path for table, path in paths.items()})
    return index.publish(lake.folder, new, snapshot.notes)
