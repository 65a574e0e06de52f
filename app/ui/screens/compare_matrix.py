"""One figure of many runs, by model and device or by any two of their properties."""

from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ....api.analysis import matrix
from ....api.display import cells
from ....api.workbench import Workbench
from .. import links, messages, pickers, state, tables, url
from ..links import Link

_KEYS = ("model", "device_kind", "device_count", "step_basis", "git_commit", "name")


def render(controls: DeltaGenerator) -> None:
    labels = sorted({f"label.{key}" for run in state.runs() for key in run["labels"]})
    keys, worded = [*_KEYS, *labels], {"format_func": _words}
    with controls:
        layout = matrix.Layout(
            url.select("Rows", "rows", keys, default=matrix.Layout.rows, **worded),
            url.select("Columns", "columns", keys, default=matrix.Layout.columns, **worded),
            url.select("Value", "value", matrix.VALUES, **worded),
            url.segments("Each cell's run", "pick", matrix.PICKS),
        )
        only = pickers.pick_label("With the label")
    result = state.read(Workbench.lay_out, layout, labels=only)
    messages.warnings(result.warnings)
    table = result.grid()
    found = {(cell["row"], cell["column"]): cell for cell in result.cells.records()}
    first, *across = table.columns

    def text(column: str, row: dict[str, Any]) -> str:
        if (row[first], column) not in found:
            return ""
        return cells.readable(result.value, row[column]) or "unknown"

    def to_run(column: str, row: dict[str, Any]) -> Link:
        return links.to_run(found[row[first], column])

    look = tables.Look(
        height=16,
        leads={column: partial(to_run, column) for column in across},
        texts={column: partial(text, column) for column in across},
        headings={first: _words(first), **{column: column for column in across}},
    )
    tables.of_rows("matrix", table, look, export="matrix")
    hint = (
        " The Runs page gives runs a model and labels."
        if any(matrix.NONE in key for key in found)
        else ""
    )
    st.caption(f"A cell leads to its run.{hint}")


def _words(column: str) -> str:
    return column if column.startswith("label.") else tables.heading(column)
