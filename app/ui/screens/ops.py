"""The Op stats page: one run, from several angles."""

import streamlit as st

from ....api.display import phrases
from ....api.display.cells import duration
from ....api.selects import reports
from ....api.workbench import Workbench
from .. import links, pickers, state, widgets
from . import ops_devices, ops_scopes, ops_summary, ops_table, ops_work

_TABS = {
    "Ops": ops_table.render,
    "Findings": ops_work.render_findings,
    "Summary": ops_summary.render,
    "Scopes": ops_scopes.render,
    "Source lines": ops_table.render_sources,
    "HLO": ops_table.render_hlo,
    "Work": ops_work.render_work,
    "Kernels": ops_table.render_kernels,
    "Steps": ops_devices.render_steps,
    "Devices": ops_devices.render_devices,
}


def render() -> None:
    picker, about = st.columns([1, 2], vertical_alignment="bottom")
    with picker:
        run = pickers.pick_run("Run", "run")
    facts = next(row for row in state.runs() if row["run_id"] == run.run_id)
    period = facts["period_us"] if facts["step_basis"] == "execution" else None
    pace = f", one every {duration(period)}" if period else ""
    about.text(f"{phrases.identity(facts)}\n{phrases.step_time(facts)}{pace}")
    widgets.warnings(state.read(Workbench.warnings, run))
    if not facts["busy_time_us"] and run.run_id in dict(state.table(reports.HOLDERS).rows):
        st.info("This run is a report, with no timed ops on a device.")
        links.link("reports", "Open the report", {"run": run.name})
    tabs = st.tabs(list(_TABS), key="tab", bind="query-params", on_change="rerun")
    for tab, draw in zip(tabs, _TABS.values(), strict=True):
        if tab.open:
            with tab:
                draw(run)
