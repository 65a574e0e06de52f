"""The choice of a run, which follows the URL."""

from collections.abc import Container

import streamlit as st

from ...api import Ledger, OpledgerError, Run
from . import state, widgets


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
        wanted = state.read(Ledger.run, st.query_params.get(key, default)).name
        if wanted not in known:
            raise OpledgerError(f"{wanted} has nothing to show on this page.")
    except OpledgerError as error:
        widgets.error_box(str(error))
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
