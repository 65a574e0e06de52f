"""A run's findings, and the work behind its ops."""

import streamlit as st

from ....api import Run
from ....api.display import phrases
from ....api.selects import one_run, ops
from .. import state, widgets

_ROWS_SHOWN = 1000
_OF_WORK = [
    *("op_name", "op_class", "executions", "time_us", "self_pct", "flops", "bytes_accessed"),
    *("bound_by", "roofline_pct", "hlo_op", "shape", "operand_shapes", "user_source", "note"),
]


def render_findings(run: Run) -> None:
    (facts,) = state.table(one_run.rows("runs", run.run_id)).records()
    (peaks,) = state.table(one_run.rows("run_peaks", run.run_id)).records()
    memories = state.table(one_run.rows("memory_stats", run.run_id)).records()
    if lines := [*phrases.utilization(facts, peaks), *phrases.peak_memory(memories)]:
        st.text("\n".join(lines))
    query = one_run.rows("findings", run.run_id)
    found = state.table(query).records()
    for row in found:
        with st.container(border=True):
            st.markdown(widgets.as_text(phrases.finding(row, facts["step_basis"])))
            st.caption(widgets.as_text(row["advice"]))
    if not found:
        st.info("No rule found anything to look at in this run.")
    widgets.show_sql(query)


def render_work(run: Run) -> None:
    query = ops.grouped(run.run_id, "work", top=_ROWS_SHOWN)
    if not (table := state.table(query)).rows:
        st.info("This run has no ops on a device.")
        return
    st.caption(f"Per execution on one device, for the {len(table.rows):,} longest instructions.")
    widgets.grid(table, _OF_WORK, view="op_work", rows=16)
    widgets.show_sql(query)
