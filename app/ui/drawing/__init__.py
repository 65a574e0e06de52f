"""Draws the blocks and charts of api/display, so that the app says what the reports say."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from ....api.display import cells
from ....api.display.blocks import Block, Grid, Prose
from ....api.display.charts import Chart
from ....api.display.pages import markup, parts
from .. import links, messages, tables

Leads = Mapping[str, Callable[[Any], links.Link | None]]


def draw(block: Block | Chart, key: str, leads: Leads | None = None) -> None:
    """`leads` says where a grid's columns lead. For a chart, its keys are `step` and `op`, which
    get the one that is clicked, and `zoom`, which gets the ends of a dragged stretch in µs."""
    if isinstance(block, Grid):
        look = tables.Look(block.shown, height=8, leads=leads or {})
        if block.table.rows:
            tables.of_rows(key, block.table, look, title=block.title)
        return
    with st.container(gap="xsmall"):
        if block.title:
            st.markdown(f"**{messages.as_text(block.title)}**")
        if not isinstance(block, Prose):
            _chart(block, f"chart {key}", leads or {})
        elif block.lines:
            st.text("\n".join(map(cells.printable, block.lines)))


def _chart(chart: Chart, key: str, leads: Leads) -> None:
    component = st.components.v2.component("opledger.drawing", css=_file("css"), js=_file("js"))
    data = {"key": key, "html": markup.fragment(parts.body(chart)), "actions": list(leads)}

    def link(action: list[Any] | None) -> links.Link | None:
        return leads[action[0]](action[1]) if action and action[0] in leads else None

    def change_view() -> None:
        if (to := link(st.session_state[key].act)) and to.page is None:
            links.go(to)

    # A callback comes before the page is drawn, but may not leave it.
    if (to := link(component(key=key, data=data, on_act_change=change_view).act)) and to.page:
        links.go(to)


@cache
def _file(extension: str) -> str:
    return (files(__name__) / f"drawing.{extension}").read_text("utf-8")
