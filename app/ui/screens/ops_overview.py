"""A run's overview: its main figures, where a step goes, and what to look at first."""

from functools import partial
from typing import Any

import streamlit as st

from ....api import Run
from ....api.display import phrases, tiles
from ....api.selects import one_run, ops, reports
from ....api.selects.focus import WHOLE, Focus
from ....api.workbench import Workbench
from .. import links, messages, state, step_bar, tables
from ..links import Link
from . import ops_devices, ops_roofline, ops_table

Record = dict[str, Any]

_TOP_OPS = 8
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
    if parts.rows:
        title = phrases.step_parts_title(parts.records(), facts["step_basis"])
        mean = f", as the mean of {facts['device_count']:,} devices" * (facts["device_count"] > 1)
        st.markdown(f"**{title}**{mean}")
        step_bar.draw({"": parts.records()})
    left, right = st.columns([2, 3], gap="medium")
    with left:
        if parts.rows:
            look = tables.Look(
                ["part", "time_us", "share_pct"],
                "step_parts",
                height=len(parts.rows),
                leads={"part": partial(_part_link, same)} if is_timed else {},
                counted=False,
            )
            tables.of_rows("parts", parts, look)
    if not is_timed:
        return
    with right:
        _findings(run, facts, same)
        ops_roofline.ask_for_peaks(run, peaks)
    ops_devices.programs(run, at_least=2)
    left, right = st.columns(2, gap="medium")
    with left:
        _top_ops(run, part)
        links.link("ops", "All ops", {"run": links.reference(run), "tab": "Ops", **same})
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
    with st.container(horizontal=True):
        for title, figure, note in tiles.of_run(facts, peaks, memories):
            with st.container(border=True, gap=None, height="stretch"):
                st.metric(title, figure)
                st.caption(messages.as_text(note))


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
                if row["op_name"]:
                    links.link("ops", "The op", own | {"op": row["op_name"]})
                if row["code"] in _EVIDENCE:
                    label, view = _EVIDENCE[row["code"]]
                    links.link("ops", label, own | view | same)


def _top_ops(run: Run, part: Focus) -> None:
    query = ops.grouped(run.run_id, idle=False, side="device", top=_TOP_OPS, part=part)
    title = f"Longest ops, {part.description}"
    look = tables.Look(
        ["op_name", "self_time_us", "device_self_pct"],
        "op_stats",
        height=_TOP_OPS,
        leads={"op_name": lambda row: links.to_op(row["op_name"])},
        headings={"device_self_pct": "self %"},
    )
    tables.of_rows("top", state.table(query), look, title=title)
