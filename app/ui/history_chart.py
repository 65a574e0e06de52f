"""A history's values, levels and shifts. A band spans the commits at which a shift may be."""

from collections.abc import Callable

import altair as alt

from ...api.analysis.history import History, Shift
from ...api.display import cells, colours, phrases
from . import charts, links, url, widgets

_KINDS = {"run": colours.BLUE, "shift": colours.RED, "outlier": colours.ORANGE}


def draw(history: History, diff_of: Callable[[Shift], url.Parameters]) -> None:
    rows = [row for row in history.table.records() if row["value"] is not None]
    if not rows:
        return  # the history's warning says why
    unit, size = _unit([row["value"] for row in rows], history.unit)
    diffs = {shift.run.name: links.address("compare", diff_of(shift)) for shift in history.shifts}
    drawn = {row["name"] for row in rows}
    ranges = {
        shift.run.name: {
            "last_old": shift.between[0].name,
            "first_new": shift.between[1].name,
            "began at": phrases.commit_range(shift.candidates),
        }
        for shift in history.shifts
        if {run.name for run in shift.between} <= drawn
    }
    records = [
        {
            "run": row["name"],
            "started": cells.rounded(row["started_at"]),
            "labels": cells.rounded(row["labels"]),
            "amount": cells.quantity(row["value"], history.unit),
            "value": row["value"] / size,
            "commit": phrases.commit(row["git_commit"], row["git_dirty"]) or "",
            "level": row["level"] and row["level"] / size,
            "kind": "shift"
            if row["is_change_point"]
            else "outlier"
            if row["is_outlier"]
            else "run",
            "diff": diffs.get(row["name"], ""),
            **ranges.get(row["name"], {}),
        }
        for row in rows
    ]
    title = f"{cells.shortened(history.subject, 36)} ({unit})"
    names = alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=24, labelLimit=200)
    base = alt.Chart().encode(
        x=alt.X(
            "run:O",
            title="Runs, oldest first",
            axis=names,
            scale=alt.Scale(type="point", domain=[row["name"] for row in rows]),
        )
    )
    value = alt.Y("value:Q", title=title, scale=alt.Scale(zero=False))
    palette = alt.Scale(domain=list(_KINDS), range=list(_KINDS.values()))
    points = base.encode(
        y=value,
        color=alt.Color(
            "kind:N",
            scale=palette,
            legend=alt.Legend(title=None, orient="top") if history.noise_pct is not None else None,
        ),
        tooltip=[
            "run:N",
            alt.Tooltip("amount:N", title="value"),
            "started:N",
            "commit:N",
            "labels:N",
        ],
    )
    is_change = "datum.kind == 'shift'"
    in_range = (
        alt.Chart()
        .transform_filter("isValid(datum.last_old)")
        .encode(x=alt.X("last_old:O", title="Runs, oldest first"), tooltip=["began at:N"])
    )
    layers = [
        in_range.mark_rect(color=colours.RED, opacity=0.12).encode(x2="first_new:O"),
        in_range.mark_text(align="left", dx=4, y=8, color=colours.TEXT).encode(text="began at:N"),
        base.mark_line(color=colours.BLUE, opacity=0.35, strokeWidth=1).encode(y=value),
        base.mark_line(color=colours.GREY, interpolate="step-after")
        .encode(y=alt.Y("level:Q", title=title))
        .transform_filter("isValid(datum.level)"),
        points.mark_circle(size=50 if len(rows) < 100 else 20, opacity=1),
        points.mark_circle(size=170, opacity=1, cursor="pointer")
        .encode(href="diff:N")
        .transform_filter(is_change),
    ]
    charts.draw(alt.layer(*layers, height=340), records)


def _unit(values: list[float], unit: str) -> tuple[str, float]:
    """The multiple of `unit` that suits these values, and its size."""
    if unit == "us":
        return widgets.time_unit(values)
    power = max((n for n in range(7) if max(values) >= 1000**n), default=0)
    return cells.amount(1000**power, unit).split()[1], 1000**power
