"""A run's name scopes, as an icicle chart and a table."""

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, phrases
from ....api.selects import op_charts, ops
from .. import charts, state, widgets

_ROW_PIXELS = 44
# A bar of one percent holds about this many characters at laptop width.
_CHARACTERS_PER_PCT = 1.6
_MOST_ROWS = 1000
_SHOWN = [
    *("scope", "subtree_wall_time_us", "subtree_wall_pct", "forward_us", "backward_us", "remat_us"),
    *("wall_time_us", "self_time_us", "occurrences"),
]


def render(run: Run) -> None:
    query = ops.grouped(run.run_id, "scope", idle=False, side="device", top=_MOST_ROWS)
    table = state.table(query)
    if not table.rows:
        st.info("This run has no device ops.")
        return
    if unscoped := [name for (name,) in state.table(ops.unscoped_programs(run.run_id)).rows]:
        st.info(widgets.as_text(phrases.unscoped(unscoped)))
    parents = sorted({row["parent_scope"] for row in table.records()} - {None})
    root = st.selectbox(
        "Zoom in on",
        parents,
        index=None,
        key="scope",
        bind="query-params",
        placeholder="All scopes",
    )
    _icicle(run, root or "")
    widgets.grid(table, _SHOWN, view="scope_stats", rows=9)
    with st.container(horizontal=True):
        widgets.show_sql(query)
        widgets.download(table, f"{run.name}-scopes")


def _icicle(run: Run, root: str) -> None:
    bars = state.table(op_charts.icicle(run.run_id, "device", root)).records()
    for bar in bars:
        room = int((bar["to_pct"] - bar["from_pct"]) * _CHARACTERS_PER_PCT) - 1
        part = bar["part"]
        bar["label"] = part if len(part) <= room else part[: room - 1] + "…" if room > 3 else ""
        for name in ("subtree_wall_time", "forward", "backward", "remat"):
            bar[name] = cells.duration(bar[f"{name}_us"])
    depths = len({bar["depth"] for bar in bars})
    base = alt.Chart().encode(
        x=alt.X("from_pct:Q", title="% of wall time", scale=alt.Scale(domain=[0, 100], nice=False)),
        y=alt.Y("depth:O", axis=None),
        tooltip=[
            "scope:N",
            alt.Tooltip("subtree_wall_time:N", title="wall time"),
            *("forward:N", "backward:N", "remat:N"),
        ],
    )
    colours = alt.Color("part:N", scale=charts.colour_scale(b["part"] for b in bars), legend=None)
    boxes = base.mark_bar(stroke="white", strokeWidth=1).encode(x2="to_pct:Q", color=colours)
    labels = base.mark_text(align="left", dx=4, color="white", fontSize=12).encode(text="label:N")
    charts.draw(alt.layer(boxes, labels, height=_ROW_PIXELS * depths + 70), bars)
