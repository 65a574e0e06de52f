"""The app's settings, and its cached way to the warehouse."""

import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import streamlit as st

from ...api import Run, connect
from ...api.selects.runs import listed
from ...api.tables import Query, Table
from ...api.workbench import Workbench

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

READ_ONLY_VARIABLE = "OPLEDGER_UI_READ_ONLY"


def ledger() -> Workbench:
    return _workbench(connect().path)


def is_read_only() -> bool:
    return bool(os.environ.get(READ_ONLY_VARIABLE)) or ledger().is_lake


def version() -> tuple[str, str]:
    current = ledger()
    location = str(current.path)
    return location, _lake_version(location) if current.is_lake else current.version()


def read(
    method: Callable[Concatenate[Workbench, Arguments], Result],
    /,
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Result:
    """`method(ledger(), ...)`, remembered until the warehouse changes. Do not alter it."""
    key = repr((method.__module__, method.__qualname__, arguments, keywords, version()))
    return cast(Result, _remembered(key, lambda: method(ledger(), *arguments, **keywords)))


def table(query: Query) -> Table:
    return read(Workbench.table, query)


def runs() -> list[dict[str, Any]]:
    """Rows of the view `runs`, newest first."""
    return table(listed()).records()


def facts(run: Run) -> dict[str, Any]:
    """Its row of `runs`."""
    return next(row for row in runs() if row["run_id"] == run.run_id)


@lru_cache(maxsize=1)
def _workbench(path: Path) -> Workbench:
    return Workbench(path)


@st.cache_resource(ttl=1, show_spinner=False)
def _lake_version(location: str) -> str:
    """Kept for a moment, as it lists every run and a page asks many times."""
    return ledger().version()


@st.cache_resource(max_entries=64, show_spinner=False)
def _remembered(key: str, _compute: Callable[[], object]) -> object:
    return _compute()
