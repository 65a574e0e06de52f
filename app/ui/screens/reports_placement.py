"""Where each op runs, could run and cannot, for one plan or several side by side."""

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import colours
from ....api.selects import one_run, reports
from .. import charts, state, widgets

_MOST_OPS, _ROW_PIXELS = 100, 24
# Each state has its own shape as well as its own colour.
_STATES = {
    "runs": ("runs here", "◆", colours.GREEN),
    "could run": ("could run here", "◇", colours.BLUE),
    "cannot": ("cannot", "✕", colours.RED),
    "unknown": ("unknown", "?", colours.GREY),
}


def render(runs: list[Run]) -> None:
    search, order = st.columns([3, 1], vertical_alignment="bottom")
    name = search.text_input("Name", key="name", bind="query-params", placeholder="Contains")
    costliest = order.toggle("Costliest first", key="costliest", bind="query-params")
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
    labels: dict[int, str] = {}
    for mark in marks:
        cost = "" if mark["cost_pct"] is None else f"  {mark['cost_pct']:.1f}%"
        label = f"{mark['line']}. {widgets.shortened(mark['op_name'])}{cost}"
        mark["op"] = labels.setdefault(mark["line"], label)
        mark["column"] = (
            f"{numbers[mark['name']]}: {mark['unit']}" if len(runs) > 1 else mark["unit"]
        )
        mark["meaning"], mark["symbol"], mark["colour"] = _STATES[mark["state"]]
        mark["reason"] = mark["reason"] or mark["meaning"]
    top_axis = alt.Axis(orient="top", labelAngle=0, labelFontSize=14)
    chart = (
        alt.Chart(height=_ROW_PIXELS * len(labels) + 50)
        .mark_text(fontSize=18)
        .encode(
            x=alt.X("column:N", title=None, axis=top_axis),
            y=alt.Y("op:N", title=None, sort=None, axis=alt.Axis(labelLimit=520, grid=True)),
            text="symbol:N",
            color=alt.Color("colour:N", scale=None),
            tooltip=["op_name:N", "op_type:N", "unit:N", "meaning:N", "reason:N"],
        )
    )
    charts.draw(chart, marks)
    with st.container(horizontal=True):
        widgets.show_sql(query)
        whole = one_run.rows("op_placement", ids[0])
        widgets.download(state.table(whole), f"{runs[0].name}-placement")
