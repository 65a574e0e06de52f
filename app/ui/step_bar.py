"""Where a step goes, as one bar for each run."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from ...api.display import cells
from . import charts, widgets

# A bar of one percent holds about this many characters at laptop width.
_CHARACTERS_PER_PCT = 1.3
_LEGEND = alt.Legend(title=None, orient="top", columns=8, symbolStrokeWidth=0)


def draw(runs: Mapping[str, Sequence[dict[str, Any]]]) -> None:
    """From each run's rows of `step_parts`. Several runs are drawn to one scale, with a legend."""
    is_alone = len(runs) == 1
    measure = "share_pct" if is_alone else "time_us"
    longest = max(sum(part[measure] for part in parts) for parts in runs.values())
    unit, size = ("%", 1.0) if is_alone else widgets.time_unit([longest])
    every = [part for parts in runs.values() for part in parts]
    # One order for all, with idle time last.
    order = list(dict.fromkeys(p["part"] for p in sorted(every, key=lambda p: not p["op_class"])))
    records = []
    for run, parts in runs.items():
        start = 0.0
        for part in sorted(parts, key=lambda part: order.index(part["part"])):
            amount = f"{part['share_pct']:.0f}%" if is_alone else cells.duration(part["time_us"])
            room = 100 * part[measure] / longest * _CHARACTERS_PER_PCT
            fitting = (text for text in (f"{part['part']} {amount}", amount) if len(text) < room)
            records.append(
                {
                    "run": run,
                    "part": part["part"],
                    "from": start / size,
                    "to": (start := start + part[measure]) / size,
                    "time": cells.duration(part["time_us"]),
                    "share": f"{part['share_pct']:.1f}%",
                    "label": next(fitting, ""),
                }
            )
    axis = alt.Axis(title=None, tickCount=8, labelExpr=f"datum.label + ' {unit}'")
    base = alt.Chart().encode(
        x=alt.X(
            "from:Q",
            scale=alt.Scale(domain=[0, longest / size], nice=False),
            axis=None if is_alone else axis,
        ),
        y=alt.Y("run:N", sort=None, axis=None if is_alone else alt.Axis(title=None)),
        tooltip=["part:N", "time:N", "share:N"],
    )
    colour = alt.Color(
        "part:N",
        scale=charts.colour_scale(order),
        legend=None if is_alone else _LEGEND,
    )
    bars = base.mark_bar().encode(x2="to:Q", color=colour)
    is_dark = "indexof(['idle: compile', 'idle: transfer'], datum.part) >= 0"
    labels = base.mark_text(align="left", dx=5, fontSize=13).encode(
        text="label:N", color=alt.condition(is_dark, alt.value("white"), alt.value("#111"))
    )
    charts.draw(alt.layer(bars, labels, height=alt.Step(38)), records)
