"""A history's values, levels and change points."""

from collections.abc import Callable

import altair as alt

from ...api.analysis.history import History, Shift
from ...api.display import cells, colours, phrases
from . import charts, links, url, widgets

_KINDS = {"run": colours.BLUE, "change point": colours.RED, "outlier": colours.ORANGE}


def draw(history: History, diff_of: Callable[[Shift], url.Parameters]) -> None:
    rows = [row for row in history.table.records() if row["value_us"] is not None]
    if not rows:
        return  # the history's warning says why
    unit, size = widgets.time_unit(row["value_us"] for row in rows)
    diffs = {shift.run.name: links.address("compare", diff_of(shift)) for shift in history.shifts}
    records = [
        {
            "run": row["name"],
            "started": cells.rounded(row["started_at"]),
            "labels": cells.rounded(row["labels"]),
            "time": cells.duration(row["value_us"]),
            "value": row["value_us"] / size,
            "commit": phrases.commit(row["git_commit"], row["git_dirty"]) or "",
            "level": row["level_us"] and row["level_us"] / size,
            "kind": "change point"
            if row["is_change_point"]
            else "outlier"
            if row["is_outlier"]
            else "run",
            "diff": diffs.get(row["name"], ""),
        }
        for row in rows
    ]
    title = f"{'Step time' if history.subject == 'step time' else 'Time'} ({unit})"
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
        tooltip=["run:N", "time:N", "started:N", "commit:N", "labels:N"],
    )
    is_change = "datum.kind == 'change point'"
    layers = [
        base.mark_line(color=colours.BLUE, opacity=0.35, strokeWidth=1).encode(y=value),
        base.mark_line(color=colours.GREY, interpolate="step-after")
        .encode(y=alt.Y("level:Q", title=title))
        .transform_filter("isValid(datum.level)"),
        base.mark_rule(color=colours.RED, strokeDash=[4, 4]).transform_filter(is_change),
        points.mark_circle(size=50 if len(rows) < 100 else 20, opacity=1),
        points.mark_circle(size=170, opacity=1, cursor="pointer")
        .encode(href="diff:N")
        .transform_filter(is_change),
    ]
    charts.draw(alt.layer(*layers, height=340), records)
