"""A run's self time as pies and summary tables."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours, phrases
from ....api.selects import op_charts, ops
from ....api.selects.focus import WHOLE
from ....api.tables import Query
from .. import charts, state, tables, url, widgets
from ..links import Link
from .ops_table import idle_toggle, to_ops

_SLICES, _LEAST_NUMBERED_PCT = 8, 3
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
                look = tables.Look(
                    shown,
                    grouping.view,
                    6,
                    {"op_type": _to_type},
                    note=phrases.shares_of(f"the {side}'s self time", WHOLE, idle=idle),
                )
                tables.of_query(f"{side}_summary", query, look, export=f"{run.name}-{side}-{by}")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        top = int(url.select("Top ops", "top", _TOPS, default="10", width=140))
        of = url.select("On the", "top_side", ("device", "host"), width=140)
    _pie(op_charts.slices(run.run_id, "op", of, idle=idle, top=top), height=max(260, 20 * top))
    st.caption(phrases.CLASS_COLOURS)


def _to_type(row: dict[str, Any]) -> Link:
    return to_ops({"of_type": row["op_type"], "side": row["side"]})


def _pie(query: Query, height: int = 220) -> bool:
    slices = state.table(query).records()
    if not slices:
        st.caption("No time was recorded here.")
        return False
    for row in slices:
        name = "The rest" if row["name"] is None else row["name"] or "(no type)"
        row["colour"] = colours.colour(row["op_class"] or name)
        row["label"] = f"{row['place']}. {widgets.shortened(name)}: {row['self_pct']:.1f}%"
        row["number"] = str(row["place"]) if row["self_pct"] >= _LEAST_NUMBERED_PCT else ""
        row |= {"name": name, "time": cells.duration(row["self_time_us"])}
    scale = alt.Scale(
        domain=[row["label"] for row in slices], range=[row["colour"] for row in slices]
    )
    legend = alt.Legend(title=None, labelLimit=460, orient="right")
    base = alt.Chart().encode(
        theta=alt.Theta("self_pct:Q", stack=True),
        order="place:Q",
        tooltip=["name:N", "time:N", alt.Tooltip("op_class:N", title="mostly")],
    )
    arcs = base.mark_arc(innerRadius=40, outerRadius=90, padAngle=0.02).encode(
        color=alt.Color("label:N", scale=scale, legend=legend)
    )
    numbers = base.mark_text(radius=66, color="#111").encode(text="number:N")
    charts.draw(alt.layer(arcs, numbers, height=height), slices)
    return True
