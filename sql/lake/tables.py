"""Puts views over a lake's files in place of a warehouse's tables."""

import glob
from collections.abc import Callable, Iterable, Iterator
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
    location = lake.location
    # DuckDB would take part of another path for a pattern or a partition, or refuse it as not UTF-8.
    is_plain = glob.escape(location) == location and "=" not in location and location.isprintable()
    if is_plain and not (confined or lake.folder.is_remote):
        _substitute(connection, lake, str)
        yield
        return

    from .filesystem import ROOT, LakeFileSystem

    system = LakeFileSystem(lake.folder, [f for table in STORED_TABLES for f in lake.files(table)])
    connection.register_filesystem(system)
    try:
        if confined:
            connection.execute(f"SET allowed_directories = ['{ROOT}']")
        _substitute(connection, lake, system.url)
        yield
    finally:
        connection.unregister_filesystem(system.protocol)


def _substitute(connection: Connection, lake: Lake, url_of: Callable[[str], str]) -> None:
    statements = []
    for table in STORED_TABLES:
        if not (groups := lake.files_by_format(table)):
            continue
        # A scan for each format, as one that unites its files by name opens them all.
        scans = [_scan(table, map(url_of, paths)) for paths in groups.values()]
        if set(groups) != {catalog.format_version()}:
            empty = connection.table(table)
            cells = map('NULL::{1} AS "{0}"'.format, empty.columns, empty.types)
            scans.insert(0, f"SELECT {', '.join(cells)} WHERE false")
        rows = " UNION ALL BY NAME ".join(scans)
        statements.append(f"DROP TABLE {table}; CREATE VIEW {table} AS {rows};")
    try:
        connection.execute("\n".join(statements))
    except duckdb.Error as error:
        raise WarehouseError(f"{lake.location} could not be read: {error}") from error


def _scan(table: str, paths: Iterable[str]) -> str:
    """The key is taken from the path, so that a query on one run opens one file."""
    key = key_column(table)
    return (
        f"FROM read_parquet(string_split({catalog.quote(chr(1).join(paths))}, chr(1)), "
        f"hive_partitioning = true, "
        f"hive_types = {{'{key}': {'BIGINT' if key == 'run_key' else 'VARCHAR'}}})"
    )
