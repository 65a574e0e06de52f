"""A run's instructions under the roofline of its device."""

from typing import Any

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours, phrases
from ....api.selects import overview
from ....api.selects.focus import Focus
from .. import charts, links, state


def render(run: Run, part: Focus, peaks: dict[str, Any]) -> None:
    st.markdown("**Roofline**")
    points = state.table(overview.dots(run.run_id, part)).records()
    if not points:
        st.caption("No op of this run has both its FLOPs and its bytes known.")
        return
    for point in points:
        point["time"] = cells.duration(point["time_us"])
        point["link"] = links.address("ops", {"run": links.reference(run), "op": point["op_name"]})
    log = alt.Scale(type="log", nice=False, padding=16)
    axis = alt.Axis(format="~g", tickCount=5, grid=False)
    base = alt.Chart().encode(
        x=alt.X("flops_per_byte:Q", title="FLOPs per byte", scale=log, axis=axis),
        y=alt.Y("tflops:Q", title="TFLOP/s", scale=log, axis=axis),
    )
    classes = charts.colour_scale(point["op_class"] for point in points)
    dots = base.mark_circle(opacity=0.75, cursor="pointer").encode(
        color=alt.Color("op_class:N", scale=classes, title=None),
        size=alt.Size("self_pct:Q", scale=alt.Scale(range=[16, 500]), legend=None),
        href="link:N",
        tooltip=[
            *(alt.Tooltip("op_name:N", title="op"), "dtype:N", "time:N"),
            alt.Tooltip("self_pct:Q", title="% of self time", format=".1f"),
            alt.Tooltip("roofline_pct:Q", title="% of roofline", format=".1f"),
        ],
    )
    roof = _roof(peaks, [point["flops_per_byte"] for point in points])
    chart = alt.layer(
        base.mark_line(color=colours.TEXT).transform_filter("!datum.link"),
        dots.transform_filter("datum.link"),
        height=300,
    )
    charts.draw(chart, [*points, *roof])
    st.caption(phrases.roofline(points[0], peaks))


def _roof(peaks: dict[str, Any], intensities: list[float]) -> list[dict[str, float]]:
    tflops, gbs = peaks["peak_tflops"], peaks["peak_bandwidth_gbs"]
    if not (tflops and gbs):
        return []
    ridge = 1e3 * tflops / gbs
    corners = min(*intensities, ridge / 2), ridge, max(*intensities, 2 * ridge)
    return [{"flops_per_byte": x, "tflops": tflops * min(x / ridge, 1)} for x in corners]
