"""The pages, and the ways from one to another. What a page shows is in its URL."""

import importlib
from collections.abc import Callable, Container
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from ...api import OpledgerError, Run
from ...sql.store import runs
from . import state

TITLES = {
    "runs": "Runs",
    "ops": "Op stats",
    "compare": "Compare",
    "history": "History",
    "reports": "Reports",
    "sql": "SQL",
}

Parameters = dict[str, str | list[str]]


def page(name: str) -> Any:
    return st.Page(_renderer(name), title=TITLES[name], url_path=name, default=name == "runs")


def link(name: str, label: str, parameters: Parameters | None = None) -> None:
    """`label` is Markdown."""
    st.page_link(page(name), label=label, query_params=parameters, icon=":material/arrow_forward:")


def go(name: str, parameters: Parameters | None = None) -> None:
    st.switch_page(page(name), query_params=parameters)


def url(name: str, parameters: Parameters) -> str:
    return f"./{name}?{urlencode(parameters, doseq=True)}"


def pick_run(
    label: str, key: str, *, default: str = "latest", among: Container[str] | None = None
) -> Run:
    """A run picker that keeps its choice in the URL, where any form of RUN is understood.

    The URL always names the run, so that a link still means it after newer runs arrive.
    """
    known = {
        row["name"]: Run(row["run_id"], row["name"])
        for row in state.runs()
        if among is None or row["name"] in among
    }
    widget = f"picked {key}"
    try:
        wanted = state.read(runs.resolve, st.query_params.get(key, default)).name
        if wanted not in known:
            raise OpledgerError(f"{wanted} has nothing to show on this page.")
    except OpledgerError as error:
        from .widgets import error_box

        error_box(str(error))
        wanted = None

    def remember() -> None:
        st.query_params[key] = st.session_state[widget]

    st.session_state[widget] = wanted
    st.selectbox(label, list(known), key=widget, on_change=remember)
    if wanted is None:
        st.stop()
    if st.query_params.get(key) != wanted:
        st.query_params[key] = wanted
    return known[wanted]


def module(name: str) -> str:
    return f"opledger.app.ui.screens.{name}"


def _renderer(name: str) -> Callable[[], None]:
    def render() -> None:
        importlib.import_module(module(name)).render()

    return render
