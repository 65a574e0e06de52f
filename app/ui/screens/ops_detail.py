"""One op: its instructions, the spread of its time over steps, and its history."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import colours
from ....api.selects import op_charts
from .. import charts, links, state, widgets

_INSTRUCTION_COLUMNS = [
    *("hlo_op", "category", "shape", "user_source", "occurrences"),
    *("min_time_us", "avg_time_us", "max_time_us", "stddev_time_us", "fusion_members"),
]


def render(run: Run, op: dict[str, Any]) -> None:
    with st.container(border=True):
        # Not st.code, whose highlighter takes the browser a quarter of a second to load.
        st.container(key="op_name").text(op["op_name"])
        if op["kind"] == "idle":
            st.caption("The time in which no op ran. The Devices tab has it for each device.")
            return
        if op["side"] == "host":
            st.caption("A host op has no instructions, steps or history.")
            return
        query = op_charts.instructions_of(run.run_id, op["op_name"])
        if (instructions := state.table(query)).rows:
            widgets.grid(instructions, _INSTRUCTION_COLUMNS, view="hlo_op_stats", rows=5)
            widgets.show_sql(query)
        left, right = st.columns(2)
        with left:
            _spread(run, op)
        with right:
            _history(run, op)


def _spread(run: Run, op: dict[str, Any]) -> None:
    st.markdown("**Wall time per step**")
    bins = state.table(op_charts.spread_of(run.run_id, op["op_name"])).records()
    if not bins:
        st.caption("This op is in no step.")
        return
    unit, size = widgets.time_unit(row["to_us"] for row in bins)
    chart = (
        alt.Chart(height=180)
        .mark_rect(color=colours.BLUE)
        .encode(
            x=alt.X("start:Q", title=f"{unit}, added over devices", scale=alt.Scale(zero=False)),
            x2="end:Q",
            y=alt.Y("steps:Q", axis=alt.Axis(tickMinStep=1)),
            y2=alt.datum(0),
        )
    )
    charts.draw(
        chart,
        [
            {"start": b["from_us"] / size, "end": b["to_us"] / size, "steps": b["steps"]}
            for b in bins
        ],
    )


def _history(run: Run, op: dict[str, Any]) -> None:
    st.markdown("**In this model's runs**")
    points = state.table(op_charts.history_of(run.run_id, op["op_key"])).records()
    if len(points) < 2:
        st.caption("No other comparable run of the same model has this op in its steps.")
        return
    unit, size = widgets.time_unit(row["wall_time_per_step_us"] for row in points)
    chart = (
        alt.Chart(height=180)
        .mark_line(color=colours.BLUE, point={"color": colours.BLUE})
        .encode(
            x=alt.X("number:Q", title="runs, oldest first", axis=alt.Axis(tickMinStep=1)),
            y=alt.Y("time:Q", title=f"{unit} per step"),
            tooltip=["run:N", alt.Tooltip("time:Q", format=".3f")],
        )
    )
    charts.draw(
        chart,
        [
            {"number": number, "run": row["name"], "time": row["wall_time_per_step_us"] / size}
            for number, row in enumerate(points, 1)
        ],
    )
    model = next(row["model"] for row in state.runs() if row["run_id"] == run.run_id)
    links.link("history", "Look for shifts", {"model": model, "op": op["op_key"]})
