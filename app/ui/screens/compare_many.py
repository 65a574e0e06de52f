"""Any number of runs side by side."""

import math

import altair as alt
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Comparison, Ledger, OpledgerError
from ....api.tables import Table
from ... import cells
from .. import charts, choices, diff_rows, state, widgets

_NAME_CHARS, _LEGEND_ENTRIES = 36, 12


def render(place: DeltaGenerator) -> None:
    asked = filter(None, st.query_params.get_all("runs"))
    chosen, problems = [], []
    for reference in asked:
        try:
            chosen.append(state.read(Ledger.run, reference))
        except OpledgerError as error:
            problems.append(str(error))
    chosen = list(dict.fromkeys(chosen))
    with place:
        choices.choose(
            st.multiselect,
            "Runs",
            [row["name"] for row in state.runs()],
            [run.name for run in chosen],
            lambda names: st.query_params.update(runs=names),
            wrap=True,
        )
    if problems:
        widgets.error_box("\n".join(problems))
    if len(chosen) < 2:
        st.info("Choose two or more runs. Speed-ups are against the first.")
        return
    result = state.read(Ledger.compare, *chosen)
    st.markdown("**In common**")
    st.text(
        " · ".join(cells.printable(f"{key}: {value}") for key, value in result.common.items())
        or "Nothing"
    )
    widgets.warnings(result.warnings)
    times, shares = st.columns(2)
    with times:
        st.markdown("**Step time, and speed-up against the first run**")
        _step_times(result)
    with shares:
        st.markdown("**Categories' shares of device time**")
        _shares(result)
    table = _side_by_side(result)
    widgets.grid(table, rows=20, config={name: _heading(name, table) for name in table.columns[1:]})
    with st.container(horizontal=True):
        widgets.show_sql(result.query)
        widgets.download(table, "comparison")


def _run_axis(result: Comparison) -> alt.Y:
    tail = f"(length(datum.value) > {_NAME_CHARS} ? '…' : '') + slice(datum.value, -{_NAME_CHARS})"
    return alt.Y(
        "run:N",
        title=None,
        scale=alt.Scale(domain=[run.name for run in result.runs]),
        axis=alt.Axis(labelExpr=tail, labelLimit=280, labelOverlap=False),
    )


def _step_times(result: Comparison) -> None:
    rows = result.table.records()
    unit, size = widgets.time_unit(row["time_us"] for row in rows)
    is_mixed = {row["basis"] for row in rows if row["time_us"]} != {"step"}
    records = [
        {
            "run": row["name"],
            "time": (row["time_us"] or 0) / size,
            "text": (cells.duration(row["time_us"]) or "no steps")
            + (f" per {row['basis']}" if row["time_us"] and is_mixed else "")
            + (f", {_speedup(row['speedup'])}" if row["speedup"] else ""),
        }
        for row in rows
    ]
    room = (2 if is_mixed else 1.45) * max(
        record["time"] for record in records
    ) or 1  # for the text after the bar
    base = alt.Chart().encode(
        x=alt.X(
            "time:Q",
            title=f"Step time ({unit})",
            scale=alt.Scale(domain=[0, room]),
            axis=alt.Axis(tickCount=5),
        ),
        y=_run_axis(result),
    )
    bars = base.mark_bar(color=charts.BLUE)
    texts = base.mark_text(align="left", dx=5, fontSize=12, color=diff_rows.TEXT_COLOUR).encode(
        text="text:N"
    )
    charts.draw(alt.layer(bars, texts, height=30 * len(records) + 70), records)


def _shares(result: Comparison) -> None:
    categories = list(result.shares())
    if not categories:
        st.info("These runs have no device ops.")
        return
    records = [
        {"run": run, "category": category, "share": share, "order": categories.index(category)}
        for _, run, category, share in result.categories_table.rows
    ]
    listed = categories[:_LEGEND_ENTRIES]
    chart = (
        alt.Chart(height=30 * len(result.runs) + 100 + 20 * math.ceil(len(listed) / 3))
        .mark_bar()
        .encode(
            x=alt.X(
                "share:Q",
                title="% of the devices' busy time",
                scale=alt.Scale(domain=[0, 100]),
            ),
            y=_run_axis(result),
            color=alt.Color(
                "category:N",
                scale=charts.colour_scale(categories),
                legend=alt.Legend(title=None, orient="bottom", columns=3, values=listed),
            ),
            order="order:Q",
            tooltip=["run:N", "category:N", alt.Tooltip("share:Q", title="%", format=".1f")],
        )
    )
    charts.draw(chart, records)


def _side_by_side(result: Comparison) -> Table:
    times = result.table.records()
    rows = [
        ("step time", *(cells.duration(row["time_us"]) for row in times)),
        ("step basis", *(row["basis"] for row in times)),
        ("speed-up", *(_speedup(row["speedup"]) for row in times)),
        ("period", *(cells.duration(row["period_us"]) for row in times)),
        *((key, *values) for key, values in result.differing.items()),
        *(
            (f"% {category}", *(cells.readable("share_pct", share) for share in shares))
            for category, shares in result.shares().items()
        ),
    ]
    return Table([" ", *(run.name for run in result.runs)], list(rows))  # no run has a blank name


def _heading(name: str, table: Table) -> object:
    """A run's name as it is, which the grid would otherwise read as a column's."""
    return st.column_config.TextColumn(name, width=max(150, 1100 // len(table.columns)))


def _speedup(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:,.2f}x" if ratio >= 0.1 else f"{ratio:.2g}x"
