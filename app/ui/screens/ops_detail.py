"""One op: its work, its source lines, the spread of its time over steps, and its history."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours
from ....api.selects import op_charts, ops
from .. import charts, links, messages, state, tables, url, widgets
from . import ops_table

_OF_WORK = [
    *("hlo_op", "time_us", "executions", "flops", "bytes_accessed", "bound_by", "roofline_pct"),
    *("op_class", "shape", "operand_shapes", "user_source", "note"),
]
_OF_INSTRUCTIONS = [
    *("hlo_op", "category", "occurrences", "min_time_us", "avg_time_us", "max_time_us"),
    *("stddev_time_us", "program", "fusion_members"),
]
_OF_KERNELS = ["kernel_name", "total_time_us", "occurrences", "min_time_us", "max_time_us", "grid"]
_SOURCES_SHOWN = 3


def render(run: Run) -> None:
    name = url.get("op")
    found = state.table(op_charts.op_named(run.run_id, name, url.get("op_side", "device")))
    if not found.rows:
        messages.info(f"{run.name} has no op named {name}.")
        return
    (op,) = found.records()
    # Not st.code, whose highlighter takes the browser a quarter of a second to load.
    st.container(key="op_name").text(op["op_name"])
    st.text(
        f"{cells.duration(op['self_time_us'])} of self time in the whole capture, "
        f"{op[op['side'] + '_self_pct']:.1f}% of that of all {op['side']} ops, "
        f"in {cells.counted(op['occurrences'], 'occurrence')}"
    )
    if op["side"] == "host":
        st.caption("Only an op on a device has work, steps and a history.")
        return
    query = ops.grouped(run.run_id, "work", equal={"op_name": op["op_name"]})
    work = state.table(query)
    _places(run, op, work.records())
    if work.rows:
        look = tables.Look(_OF_WORK, "op_work", height=5)
        tables.of_rows("op_work", work, look, title="Work per execution", query=query)
    left, right = st.columns(2)
    with left:
        _spread(run, op)
    with right:
        _history(run, op)
    instructions = op_charts.instructions_of(run.run_id, op["op_name"])
    look = tables.Look(_OF_INSTRUCTIONS, "hlo_op_stats", height=5)
    tables.of_query("op_hlo", instructions, look, title="Instructions")
    kernels = ops.grouped(run.run_id, "kernel", equal={"display_name": op["op_name"]})
    look = tables.Look(_OF_KERNELS, "kernel_stats", height=5)
    tables.of_query("op_kernels", kernels, look, title="Kernels")


def _places(run: Run, op: dict[str, Any], work: list[dict[str, Any]]) -> None:
    own = {"run": links.reference(run)}
    sources = list(dict.fromkeys(row["user_source"] for row in work if row["user_source"]))
    with st.container(gap="xsmall"):
        for source in sources[:_SOURCES_SHOWN]:
            view = ops_table.to_work({"source": source}).parameters
            links.link("ops", messages.as_text(f"Line: {source}"), {**own, **view})
        if not sources:
            st.caption("The capture does not say which line of your code made it.")
        if op["scope"]:
            label = messages.as_text(f"Scope: {widgets.shortened(op['scope'])}")
            links.link("ops", label, {**own, **ops_table.to_scope(op["scope"]).parameters})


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
            y=alt.Y("time:Q", title=f"{unit} per step and device"),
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
    if history := links.to_history(run, {"op": op["op_name"]}):
        links.link("history", "Look for shifts", history.parameters)
