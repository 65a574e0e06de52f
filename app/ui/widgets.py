"""Small parts that several pages share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import streamlit as st

from ...api import OpledgerError
from ...api.display import cells
from ...api.display.tiles import Tile
from ...api.tables import Query, Table
from ...api.units import TIME_UNITS
from . import links, messages, url

LONGEST_NAME = 62


def shortened(path: str) -> str:
    """Keeps the end of a long path, which is the part that tells ops apart."""
    return cells.shortened(path, LONGEST_NAME, head=10)


def time_unit(microseconds: Iterable[float | None]) -> tuple[str, float]:
    """The unit that suits the largest of these times, and its size in µs."""
    largest = max((abs(value) for value in microseconds if value is not None), default=0)
    return next((unit for unit in TIME_UNITS if largest >= unit[1]), ("µs", 1.0))


def tiles(shown: Iterable[Tile]) -> None:
    with st.container(horizontal=True):
        for title, figure, note in shown:
            with st.container(border=True, gap=None, height="stretch"):
                st.metric(title, figure)
                st.caption(messages.as_text(note))


def chips(labels: Mapping[str, str], also_cleared: Sequence[str] = ()) -> None:
    """A button for each of these parameters that a link has set, which takes it out again."""
    with st.container(horizontal=True, width="content"):
        for key, label in labels.items():
            if value := url.get(key):
                st.button(
                    messages.as_text(f"{label}: {shortened(value)}"),
                    key=f"clear {key}",
                    icon=":material/close:",
                    on_click=url.write,
                    args=(dict.fromkeys((key, *also_cleared)),),
                )


def drawer(title: str, keys: Sequence[str], draw: Callable[[], None]) -> None:
    """Details beside the page, for as long as the first of `keys` is in the URL."""

    def close() -> None:
        url.write(dict.fromkeys(keys))

    def guarded() -> None:
        try:
            draw()
        except OpledgerError as error:
            messages.error(str(error))

    if url.get(keys[0]):
        st.dialog(title, width=900, position="right", on_dismiss=close)(guarded)()


def show_sql(query: Query, key: str) -> None:
    # Filled only once it is open, as its highlighter takes the browser a quarter of a second.
    place = st.popover(
        "SQL", type="tertiary", icon=":material/code:", key=f"sql {key}", on_change="rerun"
    )
    if place.open:
        with place:
            text = query.inlined()
            st.code(text, language="sql", wrap_lines=True)
            links.link("sql", "Edit and run", {"query": text})


def download(table: Callable[[], Table], file_name: str, key: str) -> None:
    pretty = url.get("pretty") == "true"
    st.download_button(
        "Export CSV",
        lambda: cells.to_csv(table(), pretty=pretty),
        re.sub(r"[^\w.-]+", "_", file_name) + ".csv",
        "text/csv",
        key=f"export_{key}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
