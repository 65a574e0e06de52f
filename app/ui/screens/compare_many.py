"""Any number of runs side by side."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api import Ledger
from ....api.display import cells, comparison
from ....api.tables import Table
from .. import drawing, messages, pickers, state, tables, widgets


def render(controls: DeltaGenerator) -> None:
    with controls.container(width="stretch"):
        chosen = pickers.pick_runs("Runs", "runs", wrap=True)
    if len(chosen) < 2:
        st.info("Choose two or more runs. Each is held against the first.")
        return
    result = state.read(Ledger.compare, *chosen)
    messages.warnings(result.warnings)
    for number, chart in enumerate(comparison.charts(result)):
        drawing.draw(chart, f"many{number}")
    with st.container(horizontal=True, horizontal_alignment="right"):
        widgets.show_sql(result.query, "many")
        widgets.download(lambda: comparison.as_numbers(result), "comparison", "many")
    names = [run.name for run in result.runs]
    look = tables.Look(height=40, headings={n: n for n in names}, sorts=False, counted=False)
    # No run has a blank name.
    tables.of_rows("many", Table([" ", *names], comparison.rows(result)), look)
    st.text(cells.printable(comparison.in_common(result)))
