"""The Run page: one run, from several angles."""

import streamlit as st

from ....api.display import phrases
from ....api.workbench import Workbench
from .. import messages, pickers, state, url, widgets
from . import (
    ops_detail,
    ops_devices,
    ops_overview,
    ops_scopes,
    ops_steps,
    ops_summary,
    ops_table,
    ops_timeline,
)

_TABS = {
    "Overview": ops_overview.render,
    "Steps": ops_steps.render,
    "Timeline": ops_timeline.render,
    "Ops": ops_table.render,
    "Summary": ops_summary.render,
    "Scopes": ops_scopes.render,
    "Source lines": ops_table.render_sources,
    "HLO": ops_table.render_hlo,
    "Work": ops_table.render_work,
    "Kernels": ops_table.render_kernels,
    "Devices": ops_devices.render,
}


def render() -> None:
    picker, about = st.columns([1, 2], vertical_alignment="center")
    with picker:
        run = pickers.pick_run("Run", "run", label_visibility="collapsed")
    about.text(phrases.identity(state.facts(run)))
    messages.warnings(state.read(Workbench.warnings, run))
    title, place = url.tabs(list(_TABS))
    with place:
        _TABS[title](run)
    widgets.drawer("Op", ("op", "op_side"), lambda: ops_detail.render(run))
