"""What changed between two runs."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Diff, Ledger
from ....api.analysis.comparability import natural_base
from ....api.display import diff_columns, phrases
from ....api.selects import changes, one_run
from .. import diff_rows, links, messages, pickers, state, step_bar, tables, url, widgets
from ..links import Link
from . import compare_row

_BARS = 12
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
    if diff_columns.tells_of_idle(result):
        look = tables.Look(diff_columns.OF_IDLE, "idle_diff", height=6)
        tables.of_rows("idle", result.idle_table, look, title="Idle time, by what the host did")
    if result.differences_table.rows:
        title = "What differs between the runs"
        tables.of_rows("differences", result.differences_table, tables.Look(height=8), title=title)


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
    pair = {"base": result.base, "run": result.run}
    if len({state.facts(run)["step_basis"] == "capture" for run in pair.values()}) > 1:
        return
    bars: dict[str, list[dict[str, Any]]] = {}
    for side, run in pair.items():
        parts = state.table(one_run.rows("step_parts", run.run_id)).records()
        bars[side] = [part for part in parts if part["op_class"] or not result.busy_only]
    if all(bars.values()):
        step_bar.draw(bars)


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
    if bars := diff_columns.bars(table, _BARS):
        diff_rows.waterfall(bars)
    else:
        st.info("Both sides are the same run." if pair[0] == pair[1] else "No row's time changed.")
    diff_rows.table(
        "",
        table,
        lambda row: Link(None, {"row": row["name"]}),
        query=query,
        export=f"{result.base.name}_to_{result.run.name}",
    )
    with st.container(horizontal=True):
        for label, run in (("The base's overview", result.base), ("The run's", result.run)):
            links.link("ops", label, {"run": links.reference(run)})
    widgets.drawer("Change", ["row"], lambda: compare_row.render(result, by))
