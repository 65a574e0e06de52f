"""Puts views over a lake's files in place of a warehouse's tables."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from .. import catalog
from ..connections import Connection
from ..errors import WarehouseError
from ..store import file, migrations
from ..tables import STORED_TABLES, key_column
from .manifests import Lake


@contextmanager
def reading(lake: Lake, connection: Connection, *, confined: bool) -> Iterator[None]:
    with file.empty(connection):
        # Views are made over the empty tables, as binding each to the files would be slow.
        migrations.create_views(connection, temporary=False)
        with _substituted(connection, lake, confined=confined):
            yield


@contextmanager
def _substituted(connection: Connection, lake: Lake, *, confined: bool) -> Iterator[None]:
    files = {table: lake.files(table) for table in STORED_TABLES}
    location = lake.location
    # DuckDB would take part of such a folder's path for a pattern or a partition.
    is_plain = glob.escape(location) == location and "=" not in location
    if is_plain and not (confined or lake.folder.is_remote):
        _substitute(connection, lake, files)
        yield
        return

    from .filesystem import ROOT, LakeFileSystem

    system = LakeFileSystem(lake.folder, [path for each in files.values() for path in each])
    connection.register_filesystem(system)
    try:
        if confined:
            connection.execute(f"SET allowed_directories = ['{ROOT}']")
        _substitute(connection, lake, {t: list(map(system.url, f)) for t, f in files.items()})
        yield
    finally:
        connection.unregister_filesystem(system.protocol)


def _substitute(connection: Connection, lake: Lake, files: dict[str, list[str]]) -> None:
    statements = []
    for table, paths in files.items():
        if paths:
            # The key is taken from the path, so that a query on one run opens one file.
            key = key_column(table)
            statements.append(
                f"DROP TABLE {table}; CREATE VIEW {table} AS FROM read_parquet("
                f"string_split({catalog.quote(chr(1).join(paths))}, chr(1)), "
                f"hive_partitioning = true, "
                f"hive_types = {{'{key}': {'BIGINT' if key == 'run_key' else 'VARCHAR'}}});"
            )
    try:
        connection.execute("\n".join(statements))
    except duckdb.Error as error:
        raise WarehouseError(f"{lake.location} could not be read: {error}") from error
