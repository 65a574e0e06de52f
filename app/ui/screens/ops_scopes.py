"""A run's name scopes, as an icicle chart and a table."""

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, phrases
from ....api.selects import op_charts, ops, paging
from ....api.selects.focus import WHOLE
from .. import charts, messages, state, tables, url
from ..links import Link
from . import ops_table

_ROW_PIXELS = 26
# A bar of one percent holds about this many characters at laptop width.
_CHARACTERS_PER_PCT = 1.6
_SHOWN = [
    *("scope", "subtree_wall_time_us", "subtree_wall_pct", "zoom"),
    *("forward_us", "backward_us", "remat_us", "wall_time_us", "self_time_us", "occurrences"),
]
_HEADINGS = {
    "subtree_wall_time_us": "wall time",
    "subtree_wall_pct": "% of busy time",
    "zoom": "",
    "wall_time_us": "own wall time",
    "self_time_us": "own self time",
}


def render(run: Run) -> None:
    parents = [scope for (scope,) in state.table(op_charts.parent_scopes(run.run_id)).rows]
    if unscoped := [name for (name,) in state.table(ops.unscoped_programs(run.run_id)).rows]:
        messages.info(phrases.unscoped(unscoped))
    root = url.optional(
        "Zoom in on", "scope", parents, placeholder="All scopes", label_visibility="collapsed"
    )
    _icicle(run, root or "")
    can_zoom = set(parents) - {root}
    look = tables.Look(
        _SHOWN,
        "scope_stats",
        leads={
            "scope": lambda row: ops_table.to_scope(row["scope"]),
            "zoom": lambda row: Link(None, {"scope": row["scope"]}),
        },
        texts={"zoom": lambda row: "Zoom in" if row["scope"] in can_zoom else ""},
        headings=_HEADINGS,
        note=phrases.shares_of("the devices' wall time", WHOLE, idle=False),
    )
    query = ops.grouped(run.run_id, "scope", idle=False, side="device", scope=root)
    tables.of_query(
        "scopes",
        paging.sorted_by(query, "subtree_wall_time_us", True),
        look,
        title="Each scope, with those below it",
        export=f"{run.name}-scopes",
        empty="This run has no device ops" + (" in that scope." if root else "."),
    )


def _icicle(run: Run, root: str) -> None:
    bars = state.table(op_charts.icicle(run.run_id, "device", root)).records()
    if not bars:
        return
    for bar in bars:
        room = int((bar["to_pct"] - bar["from_pct"]) * _CHARACTERS_PER_PCT) - 1
        part, bar["op_class"] = bar["part"], bar["op_class"] or "unclassified"
        bar["label"] = part if len(part) <= room else part[: room - 1] + "…" if room > 3 else ""
        for name in ("subtree_wall_time", "forward", "backward", "remat"):
            bar[name] = cells.duration(bar[f"{name}_us"])
    depths = len({bar["depth"] for bar in bars})
    base = alt.Chart().encode(
        x=alt.X(
            "from_pct:Q",
            title=f"% of the busy time{' in this scope' if root else ''}",
            scale=alt.Scale(domain=[0, 100], nice=False),
        ),
        y=alt.Y("depth:O", axis=None),
        tooltip=[
            "scope:N",
            alt.Tooltip("subtree_wall_time:N", title="wall time"),
            *("forward:N", "backward:N", "remat:N"),
        ],
    )
    scale = charts.colour_scale(bar["op_class"] for bar in bars)
    colours = alt.Color(
        "op_class:N", scale=scale, legend=alt.Legend(title=None, orient="top", symbolStrokeWidth=0)
    )
    boxes = base.mark_bar(stroke="white", strokeWidth=1).encode(x2="to_pct:Q", color=colours)
    labels = base.mark_text(align="left", dx=4, color="#111", fontSize=12).encode(text="label:N")
    charts.draw(alt.layer(boxes, labels, height=_ROW_PIXELS * depths + 135), bars)
    st.caption(phrases.CLASS_COLOURS)
