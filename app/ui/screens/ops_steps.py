"""A run's steps one by one, and what the chosen one has that the usual one lacks."""

import re
from typing import Any

import streamlit as st

from ....api import Run
from ....api.display import of_steps
from ....api.selects import steps
from .. import drawing, links, messages, state, url, widgets
from ..links import Link
from . import ops_devices


def render(run: Run) -> None:
    if step := chosen_step(run):
        query = steps.bars(run.run_id)
        parts, left_out = state.table(query), state.table(steps.left_out(run.run_id))
        for chart in of_steps.each_step(parts, left_out, state.facts(run), step["step"]):
            drawing.draw(chart, "steps", {"step": lambda number: Link(None, to_step(number))})
        with st.container(horizontal=True, vertical_alignment="center"):
            step_picker(step)
            view = {"run": links.reference(run), "tab": "Timeline", "step": str(step["step"])}
            links.link("ops", "Its timeline", view)
            widgets.show_sql(query, "steps")
        _against_usual(run, step)
    else:
        st.info("This run has no steps.")
        links.link("ops", "Its whole timeline", {"run": links.reference(run), "tab": "Timeline"})
    ops_devices.programs(run)
    ops_devices.section("Compilations", "compilations", run)


def chosen_step(run: Run, default: int | None = None) -> dict[str, Any] | None:
    """The one that the URL names, or else `default`, or else a typical one."""
    if asked := url.get("step").strip():
        is_number = re.fullmatch(r"-?\d{1,18}", asked)
        if is_number and (found := state.table(steps.chosen(run.run_id, int(asked))).records()):
            return found[0]
        messages.info(f"{run.name} has no step {asked}.")
    return next(iter(state.table(steps.chosen(run.run_id, default)).records()), None)


def to_step(number: object) -> dict[str, str | None]:
    return {"step": str(number), "zoom": None}


def step_picker(step: dict[str, Any]) -> None:
    def button(label: str, icon: str, to: int | None) -> None:
        st.button(label, icon=icon, disabled=to is None, on_click=url.write, args=(to_step(to),))

    button("Previous", ":material/chevron_left:", step["previous_step"])
    url.control(
        st.text_input,
        "step",
        str(step["step"]),
        lambda new: url.write(to_step(new)),
        "Step",
        width=90,
        label_visibility="collapsed",
    )
    button("Next", ":material/chevron_right:", step["next_step"])


def _against_usual(run: Run, step: dict[str, Any]) -> None:
    drawing.draw(of_steps.one_step(step), "step")
    left, right = st.columns(2, gap="medium")
    with left:
        parts = state.table(steps.parts_against_usual(run.run_id, step["step"]))
        drawing.draw(of_steps.parts_against_usual(parts), "step_parts")
    with right:
        ops = state.table(steps.ops_against_usual(run.run_id, step["step"]))
        leads = {"op_name": lambda row: links.to_op(row["op_name"])}
        drawing.draw(of_steps.ops_against_usual(ops), "step_ops", leads)
