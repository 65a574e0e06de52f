"""A run's programs, and what each device did with its time."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, phrases
from ....api.selects import one_run
from .. import charts, links, messages, state, tables, widgets
from ..links import Link
from . import ops_table

_PARTS = ("compute", "exposed_communication", "copy", "idle")
_MOST_BARS = 32
_OF_PROGRAMS = [
    *("program", "inputs", "executions", "median_time_us", "p99_time_us", "wall_time_us"),
    "device_count",
]


def programs(run: Run, at_least: int = 1) -> None:
    def to_its_ops(row: dict[str, Any]) -> Link:
        number = cells.plain(row["program_id"])
        return ops_table.to_work({"program": row["program"], "program_id": number})

    query = one_run.rows("program_stats", run.run_id)
    if len((table := state.table(query)).rows) >= at_least:
        look = tables.Look(_OF_PROGRAMS, "program_stats", 8, {"program": to_its_ops})
        export = f"{run.name}-programs"
        tables.of_rows("programs", table, look, title="Programs", export=export, query=query)


def render(run: Run) -> None:
    devices = state.table(one_run.rows("device_time", run.run_id)).records()
    if not devices:
        st.info("This run has no device timeline.")
        return
    stragglers = state.table(one_run.rows("stragglers", run.run_id)).records()
    messages.warnings(map(phrases.straggler, stragglers))
    if len(devices) > _MOST_BARS:
        st.caption(f"The first {_MOST_BARS} of {len(devices):,} devices. The table has them all.")
        del devices[_MOST_BARS:]
    unit, size = widgets.time_unit(row["span_us"] or row["compute_us"] for row in devices)
    several_hosts = len({row["host"] for row in devices}) > 1
    bars = [
        {
            "device": f"{row['host']} {row['device']}" if several_hosts else row["device"],
            "part": part.replace("_", " "),
            "order": order,
            "size": row[f"{part}_us"] / size,
            "time": cells.duration(row[f"{part}_us"]),
        }
        for row in devices
        for order, part in enumerate(_PARTS)
        if row[f"{part}_us"] is not None
    ]
    chart = (
        alt.Chart(height=28 * len(devices) + 110)
        .mark_bar()
        .encode(
            x=alt.X("size:Q", title=unit),
            y=alt.Y("device:N", sort=None, title=None),
            color=alt.Color(
                "part:N", scale=charts.colour_scale(b["part"] for b in bars), title=None
            ),
            order="order:Q",
            tooltip=["device:N", "part:N", "time:N"],
        )
    )
    st.markdown("**Each device, over the whole capture**, with warm-up and any time outside steps")
    charts.draw(chart, bars)
    section("Idle time, by what the host was doing", "idle_causes", run)
    section("Each device's span", "device_time", run)
    if len(devices) > 1:
        section("Imbalance", "imbalance", run)
    section("Collectives", "collective_stats", run)
    section("Memory", "memory_stats", run)


def section(title: str, view: str, run: Run) -> None:
    leads = {"op_name": lambda row: links.to_op(row["op_name"])}
    look = tables.Look(
        view=view, height=8, leads=leads, headings={"per_step_us": "per step, in the devices' mean"}
    )
    query = one_run.rows(view, run.run_id)
    tables.of_query(view, query, look, title=title, export=f"{run.name}-{view}")
