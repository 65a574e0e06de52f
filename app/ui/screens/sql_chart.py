"""A quick chart of a query's result."""

import math
from collections import Counter
from typing import Any

import altair as alt
import streamlit as st

from ....api.display import cells, colours
from ....api.tables import Table
from .. import charts, url

_MAX_BARS, _MAX_POINTS, _MAX_COLOURS = 40, 5000, 20


def render(table: Table, types: list[str]) -> None:
    columns = {name: table.column(name) for name in table.columns}
    numeric = [name for name, values in columns.items() if any(map(cells.is_number, values))]
    if not numeric:
        st.caption("A chart needs a column of numbers.")
        return
    with st.container(horizontal=True):
        mark = url.select("Chart", "chart", ["Bars", "Line", "Points"])
        by = url.select("By", "by", table.columns)
        value = url.select("Value", "value", [name for name in numeric if name != by] or numeric)
        group = url.select(
            "Colour", "colour", ["", *table.columns], format_func=lambda c: c or "None"
        )
    scale: Any = "nominal"
    if mark != "Bars" and by in numeric:
        scale = "quantitative"
    elif mark != "Bars" and types[table.columns.index(by)].startswith(("DATE", "TIMESTAMP")):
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
        _tell_apart(records)
        axis = alt.Axis(title=None, labelLimit=320, labelOverlap=False)
        chart = alt.Chart(height=24 * len(records) + 70).mark_bar(color=colours.BLUE, tooltip=True)
        chart = chart.encode(y=alt.Y(**along, axis=axis), x=alt.X(**up, stack=None))
        if len({record["by"] for record in records}) < len(records):
            chart = chart.encode(yOffset="group:N")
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


def _tell_apart(records: list[dict[str, Any]]) -> None:
    """Vega would stack the rows of one label into one bar, which reads as their sum."""
    seen: Counter[tuple[str, str]] = Counter()
    for record in records:
        key = record["by"], record["group"]
        seen[key] += 1
        if seen[key] > 1:
            record["by"] += f" ({seen[key]})"
    if len(seen) < len(records):
        st.caption("Rows with the same label each have their own bar. Nothing is added up.")
