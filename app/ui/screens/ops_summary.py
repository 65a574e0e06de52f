"""A run's self time as pies and summary tables."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours
from ....api.selects import op_charts, ops
from ....api.tables import Query
from .. import charts, state, tables, url, widgets
from ..links import Link
from .ops_table import idle_toggle

_SLICES = 8
_TOPS = [str(count) for count in range(1, 21)]
_GROUPINGS = {"Op type": "type", "HLO category": "category"}


def render(run: Run) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        label = url.segments(
            "Categories", "categories", list(_GROUPINGS), label_visibility="collapsed"
        )
        idle = idle_toggle()
    by = _GROUPINGS[label]
    grouping = ops.GROUPINGS[by]
    for column, side in zip(st.columns(2), ("device", "host"), strict=True):
        with column:
            st.markdown(f"**Self time on the {side}**")
            if _pie(op_charts.slices(run.run_id, by, side, idle=idle, top=_SLICES)):
                query = ops.grouped(run.run_id, by, idle=idle, side=side)
                shown = [grouping.name_column, "occurrences", "self_time_us", "self_pct"]
                look = tables.Look(shown, grouping.view, 6, {"op_type": _to_type})
                tables.of_query(f"{side}_summary", query, look, export=f"{run.name}-{side}-{by}")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        top = int(url.select("Top ops", "top", _TOPS, default="10", width=140))
        of = url.select("On the", "top_side", ("device", "host"), width=140)
    _pie(op_charts.slices(run.run_id, "op", of, idle=idle, top=top), height=max(260, 20 * top))


def _to_type(row: dict[str, Any]) -> Link:
    cleared = dict.fromkeys(("name", "in_scope", "per_step"))
    return Link(None, {"tab": "Ops", "type": row["op_type"], "side": row["side"], **cleared})


def _pie(query: Query, height: int = 220) -> bool:
    slices = state.table(query).records()
    if not slices:
        st.caption("No time was recorded here.")
        return False
    for row in slices:
        row["name"] = "Other" if row["name"] is None else row["name"] or "(no type)"
        row["label"] = f"{row['self_pct']:.1f}%  {widgets.shortened(row['name'])}"
        row["time"] = cells.duration(row["self_time_us"])
    scale = alt.Scale(
        domain=[row["label"] for row in slices],
        range=[colours.colour(row["name"]) for row in slices],
    )
    legend = alt.Legend(title=None, labelLimit=460, orient="right")
    chart = (
        alt.Chart(height=height)
        .mark_arc(innerRadius=45, padAngle=0.01)
        .encode(
            theta="self_pct:Q",
            order="place:Q",
            color=alt.Color("label:N", scale=scale, legend=legend),
            tooltip=["name:N", "time:N"],
        )
    )
    charts.draw(chart, slices)
    return True
