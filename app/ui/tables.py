"""A table with its sort in the URL, its SQL and its export, all three of the same rows."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from ...api.display import cells, colours
from ...api.display.names import told_apart
from ...api.schema import column_meaning
from ...api.selects import paging
from ...api.tables import Query, Table
from . import grid, links, messages, state, url, widgets

Record = dict[str, Any]

_FIRST_ROWS, _MOST_ROWS = 200, 2000
_LONG_SHAPE = 36
_PATHS = {"name", "op_name", "display_name", "kernel_name", "scope", "source", "user_source"}
_COLOURED = {"op_class", "part"}
_COUNTS_UP = {"rank", "position", "step", "series"}


@dataclass(frozen=True)
class Look:
    """How a table's rows are shown."""

    shown: Sequence[str] | None = None
    """Columns that hold nothing are left out of these. The first stays in view."""
    view: str | None = None
    """Its documentation is the headings' tooltips."""
    height: int = 12
    leads: Mapping[str, Callable[[Record], links.Link | None]] = field(default_factory=dict)
    """Where a column's cells lead."""
    texts: Mapping[str, Callable[[Record], str]] = field(default_factory=dict)
    """A column's text, where it is not the usual one. A name that is no column adds one."""
    headings: Mapping[str, str] = field(default_factory=dict)
    ticks: tuple[str, Callable[[Record], str]] | None = None
    """The URL's parameter for the ticked rows, and a row's value in it."""
    sorts: bool = True
    counted: bool = True
    """Whether a line above it gives the number of rows, and holds its buttons."""
    note: str = ""
    """Said below it, such as what its shares are shares of."""


def of_query(
    key: str,
    query: Query,
    look: Look,
    *,
    title: str = "",
    export: str | None = None,
    empty: str | None = None,
    sort: Callable[[Query, str, bool], Query] = paging.sorted_by,
) -> None:
    """`key` starts the names of the table's parameters in the URL."""
    column, descending = _order(key)
    if column and column in _columns(query):
        query = sort(query, column, descending)
    first = state.table(paging.first_rows(query, _limit(key)))
    if not first.rows:
        if empty:
            messages.info(empty)
        return
    table = Table(first.columns[:-1], [row[:-1] for row in first.rows])
    whole = partial(state.ledger().table, query)
    _show(key, table, first.rows[0][-1], look, title, query, export, whole)


def of_rows(
    key: str,
    table: Table,
    look: Look,
    *,
    title: str = "",
    export: str | None = None,
    query: Query | None = None,
) -> None:
    """For rows at hand, which `query` gave."""
    table = in_order(key, table)
    column, descending = _order(key)
    if query and column in table.columns:
        query = paging.sorted_by(query, column, descending)
    _show(key, table.head(_limit(key)), table.height, look, title, query, export, lambda: table)


def in_order(key: str, table: Table) -> Table:
    """The rows as the URL sorts them."""
    column, descending = _order(key)
    is_sorted = column in table.columns
    return _sorted(table, table.columns.index(column), descending) if is_sorted else table


def unsorted(key: str) -> dict[str, None]:
    """The change to the URL that gives a table's rows their own order back."""
    return dict.fromkeys(_parameter(key, name) for name in ("sort", "descending", "more"))


def _parameter(key: str, name: str) -> str:
    return f"{key}_{name}" if key else name


def _order(key: str) -> tuple[str, bool]:
    return url.get(_parameter(key, "sort")), url.get(_parameter(key, "descending")) == "true"


def _limit(key: str) -> int:
    return _MOST_ROWS if url.get(_parameter(key, "more")) else _FIRST_ROWS


def _columns(query: Query) -> list[str]:
    return state.table(paging.first_rows(query, 0)).columns[:-1]


def _sorted(table: Table, index: int, descending: bool) -> Table:
    def is_missing(row: tuple[Any, ...]) -> bool:
        return row[index] is None or (isinstance(row[index], float) and math.isnan(row[index]))

    def by(row: tuple[Any, ...]) -> tuple[bool, Any]:
        is_number = cells.is_number(row[index])
        return is_number, row[index] if is_number else cells.plain(row[index])

    known = sorted((row for row in table.rows if not is_missing(row)), key=by, reverse=descending)
    return Table(table.columns, [*known, *filter(is_missing, table.rows)])


def _show(
    key: str,
    first: Table,
    in_all: int,
    look: Look,
    title: str,
    query: Query | None,
    export: str | None,
    whole: Callable[[], Table],
) -> None:
    if not look.counted:
        _draw(key, first, look)
        return
    is_cut = in_all > len(first.rows)
    with st.container(gap="xxsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            if title:
                st.markdown(f"**{title}**", width="content")
            if is_cut:
                rest = "; the export has all" if export else ""
                st.caption(f"The first {len(first.rows):,} of {in_all:,} rows{rest}.")
            elif in_all > look.height or not (title and in_all):
                st.caption(cells.counted(in_all, "row"))
            else:
                st.space("stretch")
            if is_cut and len(first.rows) < _MOST_ROWS:
                more = {_parameter(key, "more"): "true"}
                st.button(
                    "Show more", f"more {key}", on_click=url.write, args=(more,), type="tertiary"
                )
            if query:
                widgets.show_sql(query, key)
            if export:
                widgets.download(whole, export, key)
        _draw(key, first, look)
        if look.note:
            st.caption(messages.as_text(look.note))


def _draw(key: str, table: Table, look: Look) -> None:
    records = table.records()
    names = [
        name
        for name in look.shown or table.columns
        if not records or name in look.texts or any(_is_said(row[name]) for row in records)
    ]
    grid.draw(
        key,
        [_heading(key, name, [row.get(name) for row in records], table, look) for name in names],
        list(zip(*(_cells(name, records, look) for name in names), strict=True)),
        look.height,
        look.ticks and grid.Ticks(look.ticks[0], list(map(look.ticks[1], records))),
    )


def _is_said(value: object) -> bool:
    return value is not False and value not in (None, {})


def _heading(key: str, name: str, values: list[Any], table: Table, look: Look) -> grid.Heading:
    column, descending = _order(key)
    is_numeric = any(map(cells.is_number, values))
    if name == column:
        order, turn_down = "descending" if descending else "ascending", not descending
    else:
        has_size = is_numeric or any(isinstance(value, date) for value in values)
        order, turn_down = None, has_size and name not in _COUNTS_UP
    sorting = {
        _parameter(key, "sort"): name,
        _parameter(key, "descending"): "true" if turn_down else "",
    }
    is_own = name in table.columns
    return grid.Heading(
        look.headings.get(name, heading(name)),
        column_meaning(look.view, name) if look.view and is_own else None,
        links.Link(None, sorting) if look.sorts and is_own else None,
        is_numeric,
        order,
    )


def heading(column: str) -> str:
    return cells.heading(re.sub(r"(?<=_time)_(us|ms)$", "", column))


def _cells(name: str, records: list[Record], look: Look) -> list[grid.Cell]:
    say = look.texts.get(name, lambda row: _text(name, row[name]))
    shown = texts = [cells.printable(say(row)) for row in records]
    if name in _PATHS:
        shown = told_apart(texts, widgets.LONGEST_NAME)
    elif name.endswith(("shape", "shapes")):
        shown = [cells.shortened(text, _LONG_SHAPE, head=_LONG_SHAPE - 1) for text in texts]
    return [
        grid.Cell(
            short,
            text if short != text or len(text) > widgets.LONGEST_NAME else None,
            look.leads[name](row) if text and name in look.leads else None,
            colours.colour(text) if text and name in _COLOURED else None,
        )
        for row, text, short in zip(records, texts, shown, strict=True)
    ]


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if not cells.is_number(value):
        return messages.reworded(value) if name == "note" and value else cells.rounded(value)
    if name.endswith("_pct") and 0 < value < 0.05 and "change" not in name:
        return "<0.1"
    if (text := cells.readable(name, value)) != cells.rounded(value) or name.endswith("_id"):
        return text
    return (
        f"{value:,}" if isinstance(value, int) else f"{value:,.0f}" if abs(value) >= 1e3 else text
    )
