"""A run's overview: its main figures, where a step goes, and what to look at first."""

from functools import partial
from typing import Any

import streamlit as st

from ....api import Run
from ....api.analysis.timeline import is_on_timeline
from ....api.display import of_steps, phrases, tiles
from ....api.selects import one_run, ops, reports
from ....api.selects.focus import WHOLE, Focus
from ....api.workbench import Workbench
from .. import drawing, links, messages, state, tables, widgets
from ..links import Link
from . import ops_devices, ops_peaks, ops_roofline, ops_table

Record = dict[str, Any]

_TOP_OPS = 8
_BUSY_OPS = {"tab": "Ops", "idle": "false"}  # whose shares are those of the overview's ops
# Where the evidence for a finding is, beside the op that it may name.
_EVIDENCE: dict[str, tuple[str, dict[str, str]]] = {
    **dict.fromkeys(
        (
            *("input_stall", "dispatch_bound", "transfer_stall", "sync_stall", "allocation_stall"),
            *("operator_stall", "profiler_stall", "compile_stall", "cold_start", "mostly_idle"),
        ),
        ("Idle time", {"tab": "Devices"}),
    ),
    "recompilation": ("Compilations", {"tab": "Steps"}),
    **dict.fromkeys(("stall", "slow_steps"), ("Each step", {"tab": "Steps"})),
    "straggler": ("Each device", {"tab": "Devices"}),
    "memory_near_capacity": ("Memory", {"tab": "Devices"}),
    **dict.fromkeys(
        ("exposed_communication", "late_in_turn", "pipeline_bubble"),
        ("All collectives", {"tab": "Devices"}),
    ),
    "host_transfer": ("All transfers", {"tab": "Work", "class": "transfer"}),
    "layout_copies": ("All data movement", {"tab": "Work", "class": "data_movement"}),
    "wide_matmuls": ("All matmuls", {"tab": "Work", "class": "matmul"}),
    "below_roofline": ("All ops' rooflines", {"tab": "Work"}),
}


def render(run: Run) -> None:
    facts = state.facts(run)
    (peaks,) = state.table(one_run.rows("run_peaks", run.run_id)).records()
    parts = state.table(one_run.rows("step_parts", run.run_id))
    is_timed = bool(facts["busy_time_us"])
    part = state.read(Workbench.steps_or_whole, run)
    # What the overview leads to is of the same steps as the overview.
    same = {"per_step": "true"} if part is not WHOLE else {}
    if not is_timed:
        _untimed(run)
    _figures(run, facts, peaks)
    for chart in of_steps.mean_step(parts.records(), facts):
        drawing.draw(chart._replace(legend={}), "parts")  # the table below is its legend
    left, right = st.columns([2, 3], gap="medium")
    with left:
        if parts.rows:
            look = tables.Look(
                ["part", "time_us", "share_pct"],
                "step_parts",
                height=len(parts.rows),
                leads={"part": partial(_part_link, same)} if is_timed else {},
                headings={"share_pct": _share_heading(parts.records()[0], facts)},
                counted=False,
            )
            tables.of_rows("parts", parts, look)
    if not is_timed:
        return
    for chart in of_steps.phases(state.table(one_run.rows("phase_stats", run.run_id)).records()):
        drawing.draw(chart, "phases")
    with right:  # after the charts, as findings take longest
        _findings(run, facts, same)
        ops_peaks.render(run, peaks)
    ops_devices.programs(run, at_least=2)
    left, right = st.columns(2, gap="medium")
    with left:
        _top_ops(run, part)
        links.link("ops", "All ops", {"run": links.reference(run), **_BUSY_OPS, **same})
    with right:
        ops_roofline.render(run, part, peaks)


def _untimed(run: Run) -> None:
    if run.run_id in dict(state.table(reports.HOLDERS).rows):
        st.info("This run is a report, with no timed ops on a device.")
        links.link("reports", "Open the report", {"run": links.reference(run)})
    else:
        st.info("This run has no timed ops on a device. Any on the host are on the Ops tab.")


def _figures(run: Run, facts: Record, peaks: Record) -> None:
    memories = state.table(one_run.rows("memory_stats", run.run_id)).records()
    widgets.tiles(tiles.of_run(facts, peaks, memories))


def _share_heading(part: Record, facts: Record) -> str:
    if part["is_estimate"]:
        return "% of the cost"
    return "% of the capture" if facts["step_basis"] == "capture" else "% of the step"


def _part_link(same: dict[str, str], row: Record) -> Link:
    if row["op_class"]:
        return ops_table.to_work({"class": row["op_class"]} | same)
    return Link(None, {"tab": "Devices" if row["part"].startswith("idle") else "Ops"})


def _findings(run: Run, facts: Record, same: dict[str, str]) -> None:
    found = state.table(one_run.rows("findings", run.run_id)).records()
    if not found:
        st.success("No findings: no rule found anything to look at in this run.")
    own = {"run": links.reference(run)}
    for row in found:
        with st.container(border=True, gap="xxsmall"):
            finding = messages.markdown(phrases.finding(row, facts["step_basis"]))
            st.markdown(f"**{row['rank']}\\.** {finding}")
            if row["advice"]:
                st.caption(messages.markdown(row["advice"]))
            with st.container(horizontal=True):
                if is_on_timeline(row):
                    view = {"tab": "Timeline", "finding": str(row["rank"])}
                    links.link("ops", "On the timeline", own | view)
                if row["op_name"]:
                    links.link("ops", "The op", own | {"op": row["op_name"]})
                if row["code"] in _EVIDENCE:
                    label, view = _EVIDENCE[row["code"]]
                    step = {"step": str(row["steps"][0])} if row["steps"] else {}
                    links.link("ops", label, own | view | same | step)


def _top_ops(run: Run, part: Focus) -> None:
    query = ops.grouped(run.run_id, idle=False, side="device", top=_TOP_OPS, part=part)
    title = f"Longest ops, {part.description}"
    look = tables.Look(
        ["op_name", "self_time_us", "device_self_pct"],
        "op_stats",
        height=_TOP_OPS,
        leads={"op_name": lambda row: links.to_op(row["op_name"])},
        headings={"device_self_pct": "% of busy time"},
    )
    tables.of_rows("top", state.table(query), look, title=title)
