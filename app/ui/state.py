"""The app's settings, and its cached way to the warehouse."""

import os
import queue
from collections.abc import Callable
from typing import Any, TypeVar, cast

import streamlit as st

from ... import api
from ...api import Ledger
from ...api.selects import ops as _selects
from ...sql.lake.manifests import Lake
from ...sql.queries import Query, Table, fetch
from ...sql.warehouse import Connection, is_lake, reading, scratch_connection

Result = TypeVar("Result")

READ_ONLY_VARIABLE = "OPLEDGER_UI_READ_ONLY"

# Starting DuckDB takes longer than most queries. Between them, these hold no file.
_idle_connections: queue.SimpleQueue[Connection] = queue.SimpleQueue()


def ledger() -> Ledger:
    return api.connect()


def is_read_only() -> bool:
    return bool(os.environ.get(READ_ONLY_VARIABLE)) or is_lake(ledger().path)


def version() -> tuple[object, ...]:
    """Changes whenever the warehouse does, whichever process wrote it."""
    path = ledger().path
    if is_lake(path):
        return (str(path), _lake_version(str(path)))
    marks: list[object] = [str(path)]
    for file in (path, path.with_name(path.name + ".wal")):
        try:
            status = file.stat()
        except OSError:
            continue
        marks.append((status.st_mtime_ns, status.st_size, status.st_ino))
    return tuple(marks)


def read(function: Callable[..., Result], *arguments: object, **keywords: object) -> Result:
    """`function(connection, ...)`, remembered until the warehouse changes. Do not alter it."""
    key = repr((function.__module__, function.__qualname__, arguments, keywords, version()))
    return cast(
        Result, _remembered(key, lambda connection: function(connection, *arguments, **keywords))
    )


def table(query: Query) -> Table:
    return read(fetch, query)


def runs() -> list[dict[str, Any]]:
    """Rows of the view `runs`, newest first."""
    return table(_selects.runs()).records()


@st.cache_resource(ttl=1, show_spinner=False)
def _lake_version(location: str) -> str:
    """Kept for a moment, as it lists every run and a page asks many times."""
    return Lake(location).version()


@st.cache_resource(max_entries=64, show_spinner=False)
def _remembered(key: str, _compute: Callable[[Connection], object]) -> object:
    try:
        scratch = _idle_connections.get_nowait()
    except queue.Empty:
        scratch = scratch_connection(temp_directory="")
    with reading(ledger().path, scratch) as connection:
        result = _compute(connection)
    _idle_connections.put(scratch)
    return result
