"""The SQL page: one read-only query, beside the schema and the cookbook."""

import math
import time
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import altair as alt
import pyarrow as pa
import streamlit as st

from ....api import OpledgerError, schema
from ....api.display import cells, colours
from ....api.tables import Table
from ....api.untrusted import Answer
from ....api.workbench import Workbench
from ....data import cookbook
from .. import charts, state, widgets, workers

_STYLE = """<style>
.st-key-editor textarea { font-family: "Source Code Pro", monospace; font-size: 0.85rem; }
</style>"""
_MAX_BARS, _MAX_POINTS, _MAX_COLOURS = 40, 5000, 20


@dataclass(frozen=True)
class _Outcome:
    text: str
    answer: Answer | str
    """Or why there is none."""
    seconds: float


def render() -> None:
    st.html(_STYLE)
    text = st.query_params.get("query", cookbook.FIRST_QUERY)
    if st.session_state.get("edited from") != text or "editor" not in st.session_state:
        st.session_state["editor"] = st.session_state["edited from"] = text
    work, reference = st.columns([7, 3], gap="medium")
    with work:
        _editor(text)
    with reference:
        views, examples = st.tabs(["Schema", "Examples"])
        with views:
            _views()
        with examples:
            _examples()
    with work:
        outcome = _outcome(text)
        if isinstance(outcome.answer, str):
            _refusal(outcome.answer)
        else:
            _result(outcome.answer, outcome.seconds)


def _submit(text: str | None = None) -> None:
    st.query_params["query"] = st.session_state["editor"] if text is None else text
    for key in ("outcome", "edited from"):
        st.session_state.pop(key, None)


def _editor(text: str) -> None:
    limits = workers.LIMITS
    with st.form("query form", border=False):
        height = min(max(21 * text.count("\n") + 60, 170), 340)
        st.text_area("Query", key="editor", height=height, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Run", type="primary", on_click=_submit)
            st.caption(
                f"One read-only query, with no access to files. Limits: {limits.seconds:g} s, "
                f"{limits.memory_mb:,} MB of memory, and a result of {limits.rows:,} rows or "
                f"{limits.result_mb} MB."
            )


def _views() -> None:
    views = schema.public_views()
    name = st.selectbox(
        "View",
        list(views),
        index=list(views).index("runs"),
        format_func=lambda each: each + views[each].parameters,
    )
    with st.container(height=640, border=False):
        st.caption(widgets.as_text(views[name].description))
        st.markdown(
            "\n\n".join(
                f"`{column}` :gray[:small[{widgets.as_text(kind)}]]  \n"
                f":small[{widgets.as_text(description)}]"
                for column, kind, description in state.read(Workbench.schema_table, name).rows
            )
        )


def _examples() -> None:
    st.caption("Click a title to run it.")
    with st.container(height=690, border=False, gap=None):
        for recipe in cookbook.recipes():
            title = widgets.as_text(recipe.title)
            st.button(f"**{title}**", type="tertiary", on_click=_submit, args=(recipe.sql,))
            st.caption(widgets.as_text(recipe.description))
            st.space("small")


def _outcome(text: str) -> _Outcome:
    """Kept until the next Run, so that changing the chart does not repeat the query."""
    kept: _Outcome | None = st.session_state.get("outcome")
    if kept is None or kept.text != text:
        status, started = st.empty(), time.monotonic()
        answer: Answer | str
        try:
            # Each update is also Streamlit's chance to cancel a query that the user has left.
            answer = workers.run_query(
                text, progress=lambda seconds: status.caption(f"Running for {seconds:.0f} s…")
            )
        except OpledgerError as error:
            answer = str(error)
        kept = st.session_state["outcome"] = _Outcome(text, answer, time.monotonic() - started)
        status.empty()
    return kept


def _refusal(message: str) -> None:
    """DuckDB points at the mistake with a caret, which lines up only in a fixed-width font."""
    summary, marker, place = message.partition("\nLINE ")
    widgets.error_box(summary.strip())
    if marker:
        st.code("LINE " + place, language=None)


def _result(answer: Answer, seconds: float) -> None:
    exact = [
        Decimal if kind.startswith("DECIMAL") and "[" not in kind else None for kind in answer.types
    ]
    rows = [
        tuple(v if to is None or v is None else to(v) for to, v in zip(exact, row, strict=True))
        for row in answer.rows
    ]
    if answer.cut_at:
        st.warning(f"The result is cut at {answer.cut_at}. `opledger sql` gives all of it.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{len(rows):,} row{'' if len(rows) == 1 else 's'} in {seconds:.1f} s")
        widgets.download(Table(answer.columns, rows), "query")
    names = _distinct(answer.columns)
    columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    table, chart = st.tabs(["Table", "Chart"])
    with table:
        st.dataframe(
            pa.table({name: _showable(values) for name, values in columns.items()}),
            hide_index=True,
            height=35 * (min(max(len(rows), 1), 12) + 1) + 3,
            placeholder="NULL",
        )
        if answer.columns == ["explain_key", "explain_value"]:
            st.code("\n".join(row[1] for row in answer.rows), language=None)
    with chart:
        _chart(columns, dict(zip(names, answer.types, strict=True)))


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in seen:
            number += 1
            free = f"{name} ({number})"
        seen[free] = None
    return list(seen)


def _showable(values: list[Any]) -> list[Any]:
    """Numbers that a browser would round, or show as missing, become text."""
    if any(_is_awkward(value) for value in values):
        return [None if value is None else str(value) for value in values]
    return [float(value) if isinstance(value, Decimal) else value for value in values]


def _is_awkward(value: Any) -> bool:
    if isinstance(value, float):
        return not math.isfinite(value)
    return cells.is_number(value) and abs(value) >= 1 << 53


def _chart(columns: dict[str, list[Any]], types: dict[str, str]) -> None:
    numeric = [name for name, values in columns.items() if any(map(cells.is_number, values))]
    if not numeric:
        st.caption("A chart needs a column of numbers.")
        return
    with st.container(horizontal=True):
        mark = st.selectbox("Chart", ["Bars", "Line", "Points"])
        by = st.selectbox("By", list(columns))
        measures = [name for name in numeric if name != by] or numeric
        value = st.selectbox("Value", measures)
        group = st.selectbox("Colour", list(columns), index=None, placeholder="None")
    scale: Any = "nominal"
    if mark != "Bars" and by in numeric:
        scale = "quantitative"
    elif mark != "Bars" and types[by].startswith(("DATE", "TIMESTAMP")):
        scale = "temporal"
    # Fixed field names: Vega-Lite reads dots and brackets in a user's as a path.
    records = [
        {
            "by": _finite(x) if scale == "quantitative" else cells.plain(x),
            "value": _finite(y),
            "group": cells.plain(columns[group][place]) if group else "",
        }
        for place, (x, y) in enumerate(zip(columns[by], columns[value], strict=True))
    ]
    most = _MAX_BARS if mark == "Bars" else _MAX_POINTS
    if len(records) > most:
        st.caption(f"The first {most:,} rows.")
        del records[most:]
    along: dict[str, Any] = {"field": "by", "type": scale, "title": by, "sort": None}
    up: dict[str, Any] = {"field": "value", "type": "quantitative", "title": value}
    if mark == "Bars":
        height = 24 * len({record["by"] for record in records}) + 70
        axis = alt.Axis(title=None, labelLimit=320, labelOverlap=False)
        chart = alt.Chart(height=height).mark_bar(color=colours.BLUE, tooltip=True)
        chart = chart.encode(y=alt.Y(**along, axis=axis), x=alt.X(**up))
    else:
        if scale != "nominal":
            del along["sort"]
        chart = alt.Chart(height=340).encode(x=alt.X(**along), y=alt.Y(**up))
        if mark == "Line":
            chart = chart.mark_line(color=colours.BLUE, point=True, tooltip=True)
        else:
            chart = chart.mark_circle(color=colours.BLUE, size=60, tooltip=True)
    if group:
        palette = charts.colour_scale(str(record["group"]) for record in records)
        legend = alt.Legend(symbolLimit=_MAX_COLOURS)
        chart = chart.encode(color=alt.Color("group:N", title=group, scale=palette, legend=legend))
    charts.draw(chart, records)


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
