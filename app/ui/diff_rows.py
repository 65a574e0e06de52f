"""A diff's rows, as a table and as a waterfall."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import altair as alt

from ...api.display import cells, colours, diff_columns
from ...api.display.names import told_apart
from ...api.tables import Table
from . import charts, links, tables, widgets

_HEADINGS = {
    **{
        f"subtree_{column}": tables.heading(column)
        for column in ("base_us", "new_us", "change_pct")
    },
    "subtree_delta_us": "delta",
}


def table(
    key: str,
    rows: Table,
    lead: Callable[[dict[str, Any]], links.Link] | None = None,
    **options: Any,
) -> None:
    """`lead` is where a row's name leads, and `options` go to `tables.of_rows`."""
    shown = diff_columns.shown(rows)
    view = "rollup_diff" if "depth" in rows.columns else "op_diff"
    look = tables.Look(
        shown,
        "program_diff" if "base_median_us" in rows.columns else view,
        leads={"name": lead} if lead else {},
        headings=_HEADINGS | ({"delta_us": "own delta"} if "subtree_delta_us" in shown else {}),
    )
    tables.of_rows(key, rows, look, **options)


def waterfall(bars: list[tuple[str, float]]) -> None:
    """Each change starts where the last one ended, and a last bar gives their sum."""
    ends = [0.0, *accumulate(delta for _, delta in bars)]
    unit, size = widgets.time_unit(ends)
    names = [*(cells.printable(name) for name, _ in bars), "Net change"]
    spans = [*pairwise(ends), (0, ends[-1])]
    records = [
        {
            # Numbered, because two rows may read the same.
            "row": f"{number:02} {label}",
            "name": name,
            "kind": "net" if number == len(bars) else "more time" if end > start else "less time",
            "change": cells.duration(end - start, signed=True),
            "from": start / size,
            "to": end / size,
            "right": max(start, end) / size,
        }
        for number, (name, label, (start, end)) in enumerate(
            zip(names, told_apart(names, widgets.LONGEST_NAME), spans, strict=True)
        )
    ]
    axis = alt.Axis(labelExpr="slice(datum.value, 3)", labelLimit=460, labelOverlap=False)
    base = alt.Chart().encode(
        y=alt.Y("row:N", title=None, axis=axis), tooltip=["name:N", "change:N"]
    )
    title = f"Running change from the base ({unit})"
    palette = alt.Scale(
        domain=["more time", "less time", "net"], range=[colours.RED, colours.GREEN, colours.BLUE]
    )
    blocks = base.mark_bar(minBandSize=1).encode(
        x=alt.X(
            "from:Q",
            title=title,
            scale=alt.Scale(padding=70, nice=False),
            axis=alt.Axis(tickCount=8, grid=True),
        ),
        x2="to:Q",
        color=alt.Color("kind:N", scale=palette, legend=None),
    )
    values = base.mark_text(align="left", dx=5, fontSize=12, color=colours.TEXT).encode(
        x=alt.X("right:Q", title=title), text="change:N"
    )
    charts.draw(alt.layer(blocks, values, height=24 * len(records) + 70), records)
