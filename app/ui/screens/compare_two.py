"""What changed between two runs."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Run
from ....api.analysis import diff as _diff
from ....api.selects import change_charts
from ....sql.queries import Table
from ... import phrases
from .. import diff_rows, links, state, widgets

_BARS, _ROWS_SHOWN = 12, 1000
_VERDICT_COLOURS = {"slower": "red", "faster": "green"}


def render(pickers: DeltaGenerator) -> None:
    left, right, grouping = pickers.columns([3, 3, 2.4])
    with right:
        run = links.pick_run("Run", "run")
    with left:
        base = links.pick_run("Base", "base", default=_natural_base(run))
    by = grouping.segmented_control(
        "Rows by", _diff.GROUPINGS, default="op", required=True, key="by", bind="query-params"
    )
    result = state.read(_diff.diff, base, run, by=by)

    headline = phrases.headline(result)  # figures and fixed words, so safe as Markdown
    colour = _VERDICT_COLOURS.get(result.verdict)
    st.subheader(f":{colour}[{headline}]" if colour else headline, anchor=False)
    if outside := phrases.outside_work(result):
        st.caption(widgets.as_text(outside))
    widgets.warnings(result.warnings)

    bars = state.table(change_charts.waterfall(result._query, _BARS))
    if bars.rows:
        diff_rows.waterfall(bars)
    else:
        st.info("Both sides are the same run." if base == run else "No row's time changed.")
    if result._differences.rows:
        st.markdown("**What differs between the runs**")
        widgets.grid(result._differences, rows=6)
    _rows(result)


def _natural_base(run: Run) -> str:
    """The run before it of the same model and device; failing that, the nearest other run."""
    runs = state.runs()
    at = next(i for i, row in enumerate(runs) if row["run_id"] == run.run_id)
    others = runs[at + 1 :] + runs[:at][::-1]
    alike = (r for r in others if all(r[key] == runs[at][key] for key in ("model", "device_kind")))
    return str(next(alike, others[0])["run_id"])


def _rows(result: _diff.Diff) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input("Name", key="name", bind="query-params", placeholder="Filter the rows")
        query = change_charts.named_like(result._query, text)
        table = state.table(query) if text else result._table
        widgets.show_sql(query)
        widgets.download(table, f"{result.base.name}_to_{result.run.name}")
    if not table.rows:
        st.info("No row's name holds that text.")
        return
    diff_rows.table(Table(table.columns, table.rows[:_ROWS_SHOWN]))
    caption = f"{len(table.rows):,} of {len(result._table.rows):,} rows, largest change first."
    if len(table.rows) > _ROWS_SHOWN:
        caption += f" The table holds the first {_ROWS_SHOWN:,}, and the CSV all of them."
    st.caption(caption)
