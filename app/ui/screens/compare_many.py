"""Any number of runs side by side."""

import math

import altair as alt
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Comparison, Ledger, OpledgerError
from ....api.display import cells, colours, comparison
from ....api.tables import Table
from .. import charts, choices, state, widgets

_NAME_CHARS = 36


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
    widgets.warnings(result.warnings)
    times, shares = st.columns(2)
    with times:
        st.markdown("**Step time, and the ratio to the first run**")
        _step_times(result)
    with shares:
        st.markdown("**Classes' shares of busy time**")
        _shares(result)
    table = _side_by_side(result)
    widgets.grid(table, rows=20, config={name: _heading(name, table) for name in table.columns[1:]})
    st.markdown("**In common**")
    st.text(
        " · ".join(cells.printable(f"{key}: {value}") for key, value in result.common.items())
        or "Nothing"
    )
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
            + (f", {comparison.ratio(row['time_ratio'])}" if row["time_ratio"] else ""),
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
    bars = base.mark_bar(color=colours.BLUE)
    texts = base.mark_text(align="left", dx=5, fontSize=12, color=colours.TEXT).encode(
        text="text:N"
    )
    charts.draw(alt.layer(bars, texts, height=30 * len(records) + 70), records)


def _shares(result: Comparison) -> None:
    rows = result.classes_table.records()
    if not rows:
        st.info("These runs have no ops.")
        return
    classes = list(dict.fromkeys(row["op_class"] for row in rows))
    records = [
        {
            "run": row["name"],
            "class": row["op_class"],
            "share": row["share_pct"],
            "source": "estimated" if row["is_estimate"] else "measured",
            "order": classes.index(row["op_class"]),
        }
        for row in rows
    ]
    chart = (
        alt.Chart(height=30 * len(result.runs) + 100 + 20 * math.ceil(len(classes) / 3))
        .mark_bar()
        .encode(
            x=alt.X(
                "share:Q",
                title="% of the devices' busy time",
                scale=alt.Scale(domain=[0, 100]),
            ),
            y=_run_axis(result),
            color=alt.Color(
                "class:N",
                scale=charts.colour_scale(classes),
                legend=alt.Legend(title=None, orient="bottom", columns=3),
            ),
            order="order:Q",
            tooltip=["run:N", "class:N", alt.Tooltip("share:Q", format=".1f"), "source:N"],
        )
    )
    charts.draw(chart, records)


def _side_by_side(result: Comparison) -> Table:
    rows = [row for section in comparison.sections(result).values() for row in section]
    return Table([" ", *(run.name for run in result.runs)], rows)  # no run has a blank name


def _heading(name: str, table: Table) -> object:
    """A run's name as it is, which the grid would otherwise read as a column's."""
    return st.column_config.TextColumn(name, width=max(150, 1100 // len(table.columns)))
