"""The Compare page: two runs in detail, many side by side, or a matrix of them."""

import streamlit as st

from .. import links, state, url
from . import compare_many, compare_matrix, compare_two

_MODES = {
    "two": ("Two runs", compare_two.render),
    "many": ("Many runs", compare_many.render),
    "matrix": ("Matrix", compare_matrix.render),
}


def render() -> None:
    if len(state.runs()) < 2:
        st.info("A comparison takes two runs, and the warehouse has one.")
        links.link("runs", "Add another")
        return
    mode = url.get("mode") if url.get("mode") in _MODES else "two"
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    url.control(
        controls.segmented_control,
        "mode",
        mode,
        _switch_to,
        "Compare",
        list(_MODES),
        format_func=lambda each: _MODES[each][0],
        required=True,
    )
    _MODES[mode][1](controls)


def _switch_to(mode: str) -> None:
    """Takes the chosen runs along."""
    runs = url.get_all("runs") or [*url.get_all("base"), *url.get_all("run")]
    if mode == "two":
        url.replace(dict(zip(("base", "run"), runs, strict=False)))
    else:
        url.replace({"mode": mode, "runs": runs})
