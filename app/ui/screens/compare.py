"""The Compare page: two runs in detail, or many side by side."""

import streamlit as st

from .. import choices, links, state
from . import compare_many, compare_two

_MODES = {"two": "Two runs", "many": "Many runs"}


def render() -> None:
    if len(state.runs()) < 2:
        st.info("A comparison takes two runs, and the warehouse has one.")
        links.link("runs", "Add another")
        return
    mode = "many" if st.query_params.get("mode") == "many" else "two"
    switch, pickers = st.columns([1, 5])
    with switch:
        choices.choose(
            st.segmented_control,
            "Compare",
            list(_MODES),
            mode,
            _switch_to,
            format_func=_MODES.get,
            required=True,
        )
    (compare_many if mode == "many" else compare_two).render(pickers)


def _switch_to(mode: str) -> None:
    """Takes the chosen runs along. Each write to the URL is a step of the browser's history."""
    url = st.query_params
    if mode == "many":
        url.from_dict({"mode": "many", "runs": [url[key] for key in ("base", "run") if key in url]})
    else:
        url.from_dict(dict(zip(("base", "run"), url.get_all("runs"), strict=False)))
