"""Where each op runs, could run and cannot, for one plan or several side by side."""

from functools import partial

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import colours
from ....api.selects import reports
from .. import charts, state, url, widgets

_MOST_OPS, _ROW_PIXELS = 100, 24
# Each state has its own shape as well as its own colour.
_STATES = {
    "runs": ("runs here", "◆", colours.GREEN),
    "could run": ("could run here", "◇", colours.BLUE),
    "cannot": ("cannot", "✕", colours.RED),
    "unknown": ("unknown", "?", colours.GREY),
}


def render(runs: list[Run]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = url.text("Name", "name", placeholder="Contains", width=280)
        costliest = url.toggle("Costliest first", "costliest")
    ids = [run.run_id for run in runs]
    query = reports.placements(ids, name, costliest_first=costliest, top=_MOST_OPS)
    marks = state.table(query).records()
    if not marks:
        st.info("No op matches.")
        return
    key = "   ".join(f"{symbol} {meaning}" for meaning, symbol, _ in _STATES.values())
    shown = f"{marks[-1]['line']} of {marks[0]['line_count']} ops"
    st.text(f"{key}      Hover for the reason. Showing {shown}.")
    numbers = {run.name: number for number, run in enumerate(runs, 1)}
    if len(runs) > 1:
        st.text("   ".join(f"{number}: {run}" for run, number in numbers.items()))
    costs = {}
    for mark in marks:
        prefix = f"{numbers[mark['name']]}: " if len(runs) > 1 else ""
        mark["op"] = f"{mark['line']}. {widgets.shortened(mark['op_name'])}"
        mark["column"] = prefix + mark["unit"]
        mark["meaning"], mark["symbol"], mark["colour"] = _STATES[mark["state"]]
        mark["reason"] = mark["reason"] or mark["meaning"]
        if mark["cost_pct"] is not None:
            costs[mark["name"], mark["line"]] = mark | {
                "column": f"{prefix}cost",
                "symbol": f"{mark['cost_pct']:.1f}%",
                "colour": colours.TEXT,
                **dict.fromkeys(("unit", "meaning", "reason"), "estimated share of the cost"),
            }
    lines = list(dict.fromkeys(mark["op"] for mark in marks))
    marks = sorted([*marks, *costs.values()], key=lambda mark: numbers[mark["name"]])
    top_axis = alt.Axis(orient="top", labelAngle=0, labelFontSize=14)
    chart = (
        alt.Chart(height=_ROW_PIXELS * len(lines) + 50)
        .mark_text(fontSize=16)
        .encode(
            x=alt.X("column:N", title=None, sort=None, axis=top_axis),
            y=alt.Y(
                "op:N",
                title=None,
                scale=alt.Scale(domain=lines),
                axis=alt.Axis(labelLimit=520, grid=True),
            ),
            text="symbol:N",
            color=alt.Color("colour:N", scale=None),
            tooltip=["op_name:N", "op_type:N", "unit:N", "meaning:N", "reason:N"],
        )
    )
    charts.draw(chart, marks)
    with st.container(horizontal=True):
        widgets.show_sql(query, "placement")
        whole = partial(state.ledger().table, reports.of_runs("op_placement", ids, "position"))
        widgets.download(whole, f"{runs[0].name}-placement", "placement")
