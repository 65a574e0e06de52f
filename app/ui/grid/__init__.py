"""Draws a table whose headings and cells can be links.

st.dataframe sorts in the browser, where neither the URL nor an export can follow. It also opens
links in a new tab, and gives a column one number format, in which small ops read as zero.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import streamlit as st

from .. import links, url


class Heading(NamedTuple):
    text: str
    help: str | None
    link: links.Link | None
    is_numeric: bool
    order: str | None
    """ascending or descending, if the rows are sorted by it."""


class Cell(NamedTuple):
    text: str
    in_full: str | None = None
    link: links.Link | None = None
    colour: str | None = None


class Ticks(NamedTuple):
    """A box for each row. The values of the ticked ones are in the URL, under `key`."""

    key: str
    values: Sequence[str]


def draw(
    key: str,
    headings: Sequence[Heading],
    rows: Sequence[Sequence[Cell]],
    height_in_rows: int,
    ticks: Ticks | None = None,
) -> None:
    grid = st.components.v2.component("opledger.grid", css=_file("css"), js=_file("js"))
    data = {
        "key": key,
        "headings": headings,
        "rows": rows,
        "heightInRows": height_in_rows,
        "ticks": ticks,
        "url": url.parameters(),
        "paths": {name: page.url_path for name, page in st.session_state["pages"].items()},
    }

    def change_view() -> None:
        if (to := st.session_state[f"grid {key}"].go) and to[0] is None:
            links.go(links.Link(*to))

    # A callback comes before the page is drawn, but may not leave it.
    if (to := grid(key=f"grid {key}", data=data, on_go_change=change_view).go) and to[0]:
        links.go(links.Link(*to))


@cache
def _file(extension: str) -> str:
    return (files(__name__) / f"grid.{extension}").read_text("utf-8")
