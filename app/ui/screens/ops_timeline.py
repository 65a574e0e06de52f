"""The timeline of one step or of a whole capture, which may be the one that shows a finding."""

import math
from contextlib import suppress

import streamlit as st

from ....api import OpledgerError, Run
from ....api.analysis.timeline import Stretch, Timeline
from ....api.display import of_timeline, phrases
from ....api.selects import one_run
from ....api.workbench import Workbench
from .. import drawing, links, messages, state, url
from ..links import Link
from .ops_steps import chosen_step, step_picker

_HINT = (
    "Drag across it to zoom in, and click an op for its details. Where ops and gaps are too short "
    "to see, the bands show their shares of the time. For every event, export the run for Perfetto."
)


def render(run: Run) -> None:
    stretch, shows_finding = _of_finding(run)
    step = chosen_step(run, stretch.step)
    controls = st.container(horizontal=True, vertical_alignment="center")
    with controls:
        lies_outside_steps = shows_finding and stretch.step is None
        if step and url.toggle("Whole capture", "whole", lies_outside_steps, also_cleared=["zoom"]):
            step = None
        if step:
            step_picker(step)
    stretch = Stretch(
        step["step"] if step else None, url.get("host") or stretch.host, stretch.marked, _zoom()
    )
    try:
        found = state.read(Workbench.timeline, run, stretch)
    except OpledgerError as why_none:
        messages.info(str(why_none))
        return
    with controls:
        _narrowing(found)
    leads: drawing.Leads = {
        "op": links.to_op,
        "zoom": lambda ends: Link(None, links.zoomed(ends)),
    }
    drawing.draw(of_timeline.lanes(found, of_timeline.title(step, found)), "timeline", leads)
    st.caption(_HINT)
    if step:
        view = {"run": links.reference(run), "tab": "Steps", "step": str(step["step"])}
        links.link("ops", "This step against the usual one", view)


def _of_finding(run: Run) -> tuple[Stretch, bool]:
    if url.get("finding"):
        for row in state.table(one_run.rows("findings", run.run_id)).records():
            if str(row["rank"]) == url.get("finding"):
                with st.container(border=True, horizontal=True, vertical_alignment="center"):
                    said = phrases.finding(row, state.facts(run)["step_basis"])
                    st.markdown(messages.markdown(said), width="stretch")
                    st.button("Show all", on_click=url.write, args=({"finding": None},))
                return state.read(Workbench.stretch_of, run, row), True
    return Stretch(), False


def _zoom() -> tuple[float, float] | None:
    with suppress(ValueError):
        start, end = map(float, url.get("zoom").split("_"))
        if math.isfinite(start + end):
            return start, end
    return None


def _narrowing(found: Timeline) -> None:
    if len(found.hosts) > 1:
        url.control(
            st.selectbox,
            "host",
            found.host,
            lambda new: url.write({"host": new, "zoom": None}),
            "Host",
            found.hosts,
            width=240,
            label_visibility="collapsed",
        )
    if url.get("zoom"):
        cleared = {"zoom": None}
        st.button("Zoom out", icon=":material/zoom_out:", on_click=url.write, args=(cleared,))
