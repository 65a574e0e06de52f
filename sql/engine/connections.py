"""DuckDB connections that belong to no file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from . import machine

Connection = duckdb.DuckDBPyConnection

# Beyond this, DuckDB spills to a scratch folder, so any size of capture fits in memory.
_SPILL_BYTES = 1_200_000_000


def scratch_connection(
    *, most_threads: int | None = None, most_bytes: int | None = None, **settings: str
) -> Connection:
    """A private in-memory DuckDB. Files are attached to it, so no settings are ever shared."""
    if (threads := min(machine.cores(), most_threads or machine.cores())) != os.cpu_count():
        settings["threads"] = str(threads)
    # Python, and what DuckDB does not count, need the other half.
    if limits := [each for each in (most_bytes, (machine.memory_limit() or 0) // 2) if each]:
        settings["memory_limit"] = f"{min(limits)}B"
    connection = duckdb.connect(config={"autoinstall_known_extensions": "false", **settings})
    # Checked first, as in Jupyter without ipywidgets it is off already, and setting it raises.
    if connection.execute("SELECT current_setting('enable_progress_bar')").fetchall() == [(True,)]:
        connection.execute("SET enable_progress_bar = false")
    return connection


def spilling_connection(folder: Path) -> Connection:
    """For work on a run's events."""
    return scratch_connection(most_bytes=_SPILL_BYTES, temp_directory=str(folder))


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
