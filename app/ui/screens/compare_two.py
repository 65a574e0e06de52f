"""What changed between two runs."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Diff, Ledger
from ....api.analysis.comparability import natural_base
from ....api.display import diff_columns, phrases
from ....api.selects import changes
from ....api.tables import Table
from .. import diff_rows, pickers, state, widgets

_BARS, _ROWS_SHOWN = 12, 1000
_VERDICT_COLOURS = {"slower": "red", "faster": "green"}


def render(place: DeltaGenerator) -> None:
    left, right, grouping = place.columns([2.6, 2.6, 4])
    with right:
        run = pickers.pick_run("Run", "run")
    with left:
        base = pickers.pick_run("Base", "base", default=natural_base(run, state.runs()))
    by = grouping.segmented_control(
        "Rows by", changes.GROUPINGS, default="op", required=True, key="by", bind="query-params"
    )
    busy_only = st.toggle(
        "Busy time only",
        key="busy_only",
        bind="query-params",
        help="Leave out the time in which the devices waited.",
    )
    result = state.read(Ledger.diff, base, run, by=by, busy_only=busy_only)

    headline = phrases.headline(result)
    colour = _VERDICT_COLOURS.get(result.verdict)
    st.subheader(f":{colour}[{headline}]" if colour else headline, anchor=False)
    if lines := phrases.beside_headline(result):
        st.caption("  \n".join(map(widgets.as_text, lines)))
    widgets.warnings(result.warnings)
    if result.judged in ("period", "mean period"):
        diff_rows.table(result.gaps_table)
    if result.programs_table.rows and by != "program":
        diff_rows.table(result.programs_table)

    bars = state.table(changes.waterfall(result.query, _BARS))
    if bars.rows:
        diff_rows.waterfall(bars)
    else:
        st.info("Both sides are the same run." if base == run else "No row's time changed.")
    if diff_columns.tells_of_idle(result):
        st.markdown("**Idle time, by what the host was doing**")
        widgets.grid(result.idle_table, view="idle_diff", rows=6)
    if result.differences_table.rows:
        st.markdown("**What differs between the runs**")
        widgets.grid(result.differences_table, rows=6)
    _rows(result, by)


def _rows(result: Diff, by: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input("Name", key="name", bind="query-params", placeholder="Filter the rows")
        pair = result.base.run_id, result.run.run_id
        query = changes.diff_rows(*pair, by, text, busy_only=result.busy_only)
        table = state.table(query) if text else result.table
        widgets.show_sql(query)
        widgets.download(table, f"{result.base.name}_to_{result.run.name}")
    if not table.rows:
        st.info("No row's name holds that text.")
        return
    diff_rows.table(Table(table.columns, table.rows[:_ROWS_SHOWN]))
    caption = f"{len(table.rows):,} of {len(result.table.rows):,} rows, largest change first."
    if len(table.rows) > _ROWS_SHOWN:
        caption += f" The table holds the first {_ROWS_SHOWN:,}, and the CSV all of them."
    st.caption(caption)
