"""What changed between two runs."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Diff, Ledger, OpledgerError, Run
from ....api.analysis.comparability import natural_base
from ....api.analysis.timeline import Stretch
from ....api.display import of_changes, of_steps, of_timeline, phrases
from ....api.selects import changes, one_run, steps
from ....api.workbench import Workbench
from .. import diff_rows, drawing, links, messages, pickers, state, tables, url, widgets
from ..links import Link
from . import compare_row

_VERDICT_COLOURS = {"slower": "red", "faster": "green"}


def render(controls: DeltaGenerator) -> None:
    timed = [row for row in state.runs() if row["busy_time_us"]]
    if len(timed) < 2:
        st.info("A diff takes two runs with timed ops. Many runs also compares plans and reports.")
        return
    among = {row["run_id"] for row in timed}
    left, right = controls.container(width="stretch"), controls.container(width="stretch")
    with right:
        run = pickers.pick_run("Run", "run", timed[0]["run_id"], among)
    with left:
        base = pickers.pick_run("Base", "base", natural_base(run, timed), among)
    with controls:
        about = "Leave out the time in which the devices waited."
        busy_only = url.toggle("Busy time only", "busy_only", help=about)
    by = url.get("by") if url.get("by") in changes.GROUPINGS else "op"
    result = state.read(Ledger.diff, base, run, by=by, busy_only=busy_only)

    with st.container():
        _verdict(result)
        _step_bars(result)
        if result.programs_table.rows and by != "program":
            diff_rows.table(
                "programs",
                result.programs_table,
                lambda row: Link(None, {"by": "program", "only": None, "row": row["name"]}),
                title="Programs",
            )
    _rows(result, by)
    _timelines(result)
    for grid in of_changes.circumstances(result):
        drawing.draw(grid, "differences" if grid.table is result.differences_table else "idle")


def _verdict(result: Diff) -> None:
    headline = phrases.headline(result)
    colour = _VERDICT_COLOURS.get(result.verdict)
    st.subheader(f":{colour}[{headline}]" if colour else headline, anchor=False)
    causes = result.causes_table
    if lines := phrases.beside_headline(result):
        st.caption(messages.markdown(*lines))
    messages.warnings(result.warnings)
    if causes.rows:
        look = tables.Look(
            ["cause", "layer", "name", "delta_us", "detail", "user_source"],
            "op_diff",
            leads={
                "cause": partial(_to_cause, result),
                "layer": partial(_to_cause, result),
                "user_source": lambda row: links.to_run(
                    result.run, tab="Work", source=row["user_source"]
                ),
            },
            sorts=False,
            counted=False,
        )
        tables.of_rows("causes", causes, look)
    if rest := phrases.unexplained(result):
        st.markdown(messages.markdown(*rest))


def _to_cause(result: Diff, row: dict[str, Any]) -> Link:
    if row["layer"] is None:  # a cause of idle time
        return links.to_run(result.run, tab="Devices")
    if row["layer"] == "(top level)" and row["cause"] in ("collective", "wait"):  # in no layer
        return Link(None, {"by": "class", "only": None, "row": "communication"})
    return Link(None, {"by": "scope", "only": None, "row": row["layer"]})


def _step_bars(result: Diff) -> None:
    """Left out where a run's own steps are not what the diff is of."""
    if result.judged == "programs":
        return
    if len({state.facts(run)["step_basis"] == "capture" for run in (result.base, result.run)}) > 1:
        return
    sides = []
    for run in (result.base, result.run):
        parts = state.table(one_run.rows("step_parts", run.run_id)).records()
        times = {p["part"]: p["time_us"] for p in parts if p["op_class"] or not result.busy_only}
        sides.append((run.name, times))
    if all(times for _, times in sides):
        title = f"{phrases.step_parts_title(parts, result.basis)}, on the mean device"
        drawing.draw(of_steps.side_by_side(title, sides), "sides")


def _timelines(result: Diff) -> None:
    """A typical step of each run or, if neither has steps, the whole of each."""
    runs = result.base, result.run
    typical = [state.table(steps.chosen(run.run_id, None)).column("step") for run in runs]
    if any(typical) != all(typical):
        return
    st.markdown(f"**{'A typical step' if any(typical) else 'The whole'} of each, on one scale**")
    try:
        first, second = (
            state.read(Workbench.timeline, run, Stretch(step[0] if step else None, most_devices=2))
            for run, step in zip(runs, typical, strict=True)
        )
    except OpledgerError as why_none:
        messages.info(str(why_none))
        return
    charts = of_timeline.pair(first, second, (result.base.name, result.run.name))
    for key, run, chart in zip(("base", "run"), runs, charts, strict=True):
        drawing.draw(chart, key, {"op": partial(_to_op, run), "zoom": partial(_to_zoomed, run)})
        slow = state.table(one_run.rows("slow_steps", run.run_id)).records()
        for line in phrases.slow_steps(slow):
            view = {"run": links.reference(run), "tab": "Steps", "step": str(slow[0]["step"])}
            links.link("ops", messages.as_text(f"Not every step is like it. {line}"), view)


def _to_op(run: Run, name: str) -> Link:
    return links.to_run(run, op=name)


def _to_zoomed(run: Run, ends_us: list[float]) -> Link:
    return links.to_run(run, tab="Timeline", **links.zoomed(ends_us))


def _rows(result: Diff, by: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        url.control(
            st.segmented_control,
            "by",
            by,
            lambda new: url.write({"by": new, "only": None}),
            "Rows by",
            changes.GROUPINGS,
            required=True,
        )
        text = url.text("Name", "name", placeholder="Contains", width=280)
        widgets.chips({"only": "Only"})
    pair, only = (result.base.run_id, result.run.run_id), url.get("only")
    query = changes.diff_rows(*pair, by, text, busy_only=result.busy_only, only=only)
    table = state.table(query) if text or only else result.table
    if not table.height:
        st.info("No row passes these filters.")
        return
    drawing.draw(of_changes.waterfall(result, table), "waterfall")
    diff_rows.table(
        "",
        table,
        lambda row: Link(None, {"row": row["name"]}),
        query=query,
        export=f"{result.base.name}_to_{result.run.name}",
    )
    with st.container(horizontal=True):
        for label, run in (
            ("The base's overview", result.base),
            ("The run's overview", result.run),
        ):
            links.link("ops", label, {"run": links.reference(run)})
    widgets.drawer("Change", ["row"], lambda: compare_row.render(result, by))
