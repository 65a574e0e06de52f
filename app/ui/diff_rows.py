"""A diff's rows, as a table and as a waterfall."""

import altair as alt

from ...api.display import cells, colours, diff_columns
from ...api.tables import Table
from . import charts, widgets

_IN_TABLE, _IN_CHART = 72, 64


def shorten(name: str, length: int) -> str:
    """Drops the start, as it is the end that tells one op from another."""
    name = cells.printable(name)
    return name if len(name) <= length else "…" + name[1 - length :]


def table(rows: Table) -> None:
    index = rows.columns.index("name")
    has_long_names = any(len(row[index]) > _IN_TABLE for row in rows.rows)
    columns = [*rows.columns, "name"]
    columns[index] = "full_name"
    widgets.grid(
        Table(columns, [(*row, shorten(row[index], _IN_TABLE)) for row in rows.rows]),
        diff_columns.shown(rows) + ["full_name"] * has_long_names,
        view="program_diff"
        if "base_median_us" in columns
        else "rollup_diff"
        if "depth" in columns
        else "op_diff",
    )


def waterfall(bars: Table) -> None:
    """From the rows of `changes.waterfall`."""
    rows = bars.records()
    unit, size = widgets.time_unit(row["to_us"] for row in rows)
    for row in rows:
        if row["row_count"] > 1:
            row["name"] = f"All {row['row_count']:,} other changes"
        row["kind"] = "more time" if row["delta_us"] > 0 else "less time"
    net = rows[-1]["to_us"]
    rows.append({"name": "Net change", "kind": "net", "from_us": 0, "to_us": net, "delta_us": net})
    records = [
        {
            # Numbered, because two rows may read the same.
            "row": f"{number:02} {shorten(row['name'], _IN_CHART)}",
            "name": row["name"],
            "kind": row["kind"],
            "change": cells.duration(row["delta_us"], signed=True),
            "from": row["from_us"] / size,
            "to": row["to_us"] / size,
            "right": max(row["from_us"], row["to_us"]) / size,
        }
        for number, row in enumerate(rows)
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
