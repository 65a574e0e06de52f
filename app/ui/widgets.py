"""Tables and messages. Users' text passes through here, so that it is shown as text."""

import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa
import streamlit as st

from ...api.display import cells
from ...api.schema import column_meaning
from ...api.tables import Query, Table
from ...api.units import TIME_UNITS
from . import links

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_ROW_PIXELS, _CHARACTER_PIXELS, _MOST_CHARACTERS = 35, 6.6, 62
_PATH_COLUMNS = {"op_name", "display_name", "scope", "source", "user_source"}


def as_text(text: str) -> str:
    """For a label that Streamlit reads as Markdown. The word joiner keeps it from finding links,
    emoji and icons in what is left."""
    escaped = _PUNCTUATION.sub(r"\\\g<0>", cells.printable(text))
    return re.sub(r"(\\[:@.])(?=[\w\\])(?!\d+\b)", "\u2060\\1", escaped)


def error_box(message: str) -> None:
    st.error("  \n".join(map(as_text, message.splitlines())))


def warnings(messages: Iterable[str]) -> None:
    if lines := [as_text(message) for message in messages]:
        st.warning("  \n".join(lines))


def shortened(path: str) -> str:
    """Keeps the end of a long path, which is the part that tells ops apart."""
    return cells.shortened(path, _MOST_CHARACTERS, head=10)


def time_unit(microseconds: Iterable[float | None]) -> tuple[str, float]:
    """The unit that suits the largest of these times, and its size in µs."""
    largest = max((abs(value) for value in microseconds if value is not None), default=0)
    return next((unit for unit in TIME_UNITS if largest >= unit[1]), ("µs", 1.0))


def grid(
    table: Table,
    shown: Sequence[str] | None = None,
    *,
    view: str | None = None,
    rows: int = 12,
    config: dict[str, Any] | None = None,
    **options: Any,
) -> Any:
    """A table with each time column in a fitting unit, and `view`'s documentation as tooltips.

    Columns that hold nothing are left out. `options` go to st.dataframe.
    """
    time_scale = _table_time_unit(table, shown or table.columns)
    data, columns = {}, {}
    for name in shown or table.columns:
        index = table.columns.index(name)
        values = [row[index] for row in table.rows]
        if values and all(value is None or value == {} for value in values):
            continue
        help = column_meaning(view, name) if view else None
        data[name], columns[name] = _column(name, values, help, time_scale)
    for name in _PATH_COLUMNS & data.keys():
        if (short := [text and shortened(text) for text in data[name]]) != data[name]:
            data[name], data[f"{cells.heading(name)} in full"] = short, data[name]
    return st.dataframe(
        pa.table(data),
        hide_index=True,
        column_config=columns | (config or {}),
        height=_ROW_PIXELS * (min(max(len(table.rows), 1), rows) + 1) + 3,
        placeholder="",
        **options,
    )


def _table_time_unit(table: Table, shown: Sequence[str]) -> tuple[str, float]:
    """One unit for all columns. Typical cells set it, so that one large cell cannot round the
    rest to 0, but it is never so small that the largest needs more than seven digits."""
    times = [
        abs(value) * cells.MICROSECONDS_PER[name[-3:]]
        for row in table.rows[:20]
        for name, value in zip(table.columns, row, strict=True)
        if name in shown
        and name[-3:] in cells.MICROSECONDS_PER
        and isinstance(value, float)
        and value
    ] or [0]
    return time_unit([statistics.median_low(times), max(times) / 1e4])


def _column(
    name: str, values: list[Any], help: str | None, time_scale: tuple[str, float]
) -> tuple[Any, Any]:
    label = cells.heading(name)
    first = next((value for value in values if value is not None), None)
    if cells.amount_unit(name):
        return values, st.column_config.NumberColumn(label, help=help, format="compact")
    if isinstance(first, float):
        if size := cells.MICROSECONDS_PER.get(name[-3:]):
            unit, unit_size = time_scale
            values = [value and value * size / unit_size for value in values]
            label += f" ({unit})"
        digits = "%.1f" if name.endswith("_pct") else "%.3f"
        return values, st.column_config.NumberColumn(label, help=help, format=digits)
    if isinstance(first, str | dict | list):
        texts = values if isinstance(first, str) else [cells.rounded(value) for value in values]
        longest = max(len(label) + 1, *(len(text or "") for text in texts[:200]))
        width = round(_CHARACTER_PIXELS * min(longest, _MOST_CHARACTERS)) + 24
        return texts, st.column_config.TextColumn(label, help=help, width=width)
    if isinstance(first, int) and any(value is not None and value >= 1 << 53 for value in values):
        values = [cells.plain(value) for value in values]  # a browser would round such an id
    return values, st.column_config.Column(label, help=help)


def show_sql(query: Query) -> None:
    text = query.inlined()
    with st.popover("SQL", type="tertiary", icon=":material/code:"):
        st.code(text, language="sql", wrap_lines=True)
        links.link("sql", "Edit and run", {"query": text})


def download(
    table: Table | Callable[[], Table],
    file_name: str,
    *,
    pretty: bool = False,
    key: str | None = None,
) -> None:
    st.download_button(
        "Export CSV",
        lambda: cells.to_csv(table() if callable(table) else table, pretty=pretty),
        re.sub(r"[^\w.-]+", "_", file_name) + ".csv",
        "text/csv",
        key=key,
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
