"""DuckDB connections that belong to no file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

Connection = duckdb.DuckDBPyConnection


def scratch_connection(**settings: str) -> Connection:
    """A private in-memory DuckDB. Files are attached to it, so no settings are ever shared."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": "false", **settings})
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            connection.rollback()
        raise
    connection.commit()
