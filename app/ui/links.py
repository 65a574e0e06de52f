"""The ways from one page to another. What a page shows is in its URL."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st

Parameters = dict[str, str | list[str]]


def navigate(pages: Mapping[str, tuple[str, Callable[[], None]]]) -> Any:
    """Takes each page's title and function by its name, home first, and gives the current page."""
    made = st.session_state["pages"] = {
        name: st.Page(render, title=title, url_path=name, default=not place)
        for place, (name, (title, render)) in enumerate(pages.items())
    }
    return st.navigation(list(made.values()), position="top")


def link(name: str, label: str, parameters: Parameters | None = None) -> None:
    """`label` is Markdown."""
    page = st.session_state["pages"][name]
    st.page_link(page, label=label, query_params=parameters, icon=":material/arrow_forward:")


def url(name: str, parameters: Parameters) -> str:
    return f"./{name}?{urlencode(parameters, doseq=True)}"
