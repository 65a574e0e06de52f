"""The tables of a run's ops, instructions and kernels."""

from typing import Any

import streamlit as st

from ....api import Run
from ....api.selects import ops
from ....api.tables import Query, Table
from .. import state, widgets
from . import ops_detail

_MOST_ROWS = 1000
_ASCENDING_FIRST = (
    *("rank", "side", "op_type", "op_name", "category", "scope", "phase", "kind", "user_source"),
)
_HLO_COLUMNS = [
    *("rank", "hlo_op", "category", "display_name", "occurrences", "self_time_us", "wall_time_us"),
    *("self_pct", "avg_time_us", "shape", "user_source", "program", "fusion_members"),
    *("model_flop_rate_gflops", "memory_bw_gibs", "operational_intensity"),
]
_SOURCE_COLUMNS = ["user_source", "occurrences", "self_time_us", "wall_time_us", "wall_pct"]
_KERNEL_COLUMNS = [
    *(
        "rank",
        "kernel_name",
        "display_name",
        "occurrences",
        "total_time_us",
        "total_pct",
        "avg_time_us",
    ),
    *("min_time_us", "max_time_us", "grid", "block", "registers_per_thread"),
    *("shared_memory_bytes", "occupancy_pct"),
]


def idle_toggle() -> bool:
    return st.toggle("Include idle", True, key="idle", bind="query-params", persist_state="page")


def search(label: str) -> str:
    return st.text_input(
        label, key=label.lower(), bind="query-params", persist_state="page", placeholder="Contains"
    )


def render(run: Run) -> None:
    columns = st.columns([1.2, 1.5, 3, 2, 1.4, 1.4], vertical_alignment="bottom")
    filters = {}
    for column, (argument, label) in zip(
        columns, {"side": "Side", "op_type": "Type", "name": "Name"}.items(), strict=False
    ):
        with column:
            filters[argument] = search(label)
    sort = columns[3].selectbox("Sort by", ops.SORT_COLUMNS, key="sort", bind="query-params")
    descending = columns[4].toggle("Descending", key="descending", bind="query-params")
    with columns[5]:
        idle = idle_toggle()
    unsorted = ops.grouped(run.run_id, "op", idle=idle, top=None, **filters)
    query = ops.sorted_ops(unsorted, sort, descending)
    table = state.table(ops.first_rows(query, _MOST_ROWS))
    if not table.rows:
        st.info("No op matches.")
        return
    records = table.records()
    key = f"ops {st.session_state.get('clicks', 0)}"
    # With columns selectable, the grid does not sort by itself, which would leave the cumulative
    # columns in the old order. A click on a heading comes here instead.
    widgets.grid(
        table,
        ops.SORT_COLUMNS,
        view="op_stats",
        rows=11,
        key=key,
        on_select=lambda: _clicked(st.session_state[key].selection, records),
        selection_mode=["single-column", "single-cell"],
    )
    _footer(query, table, f"{run.name}-ops", "Click a heading to sort, or an op for its details.")
    chosen = st.query_params.get("op")
    row = next((row for row in records if row["op_name"] == chosen), None)
    if chosen and row is None:
        st.caption(widgets.as_text(f"{chosen} is not among these rows, so this is the first op."))
    if row := row or next((row for row in records if row["kind"] != "idle"), None):
        ops_detail.render(run, row)


def _clicked(selection: Any, records: list[dict[str, Any]]) -> None:
    if selection.columns:
        (column,) = selection.columns
        again = st.session_state["sort"] == column
        st.session_state["descending"] = (
            not st.session_state["descending"] if again else column not in _ASCENDING_FIRST
        )
        st.session_state["sort"] = column
        # A new key clears the selection, so that the same heading can be clicked again.
        st.session_state["clicks"] = st.session_state.get("clicks", 0) + 1
    elif selection.cells:
        st.query_params["op"] = records[selection.cells[0][0]]["op_name"]


def render_hlo(run: Run) -> None:
    _render_plain(run, "hlo", _HLO_COLUMNS, "No HLO instruction matches, or the run has none.")


def render_sources(run: Run) -> None:
    _render_plain(run, "source", _SOURCE_COLUMNS, "No source line matches.")


def render_kernels(run: Run) -> None:
    _render_plain(run, "kernel", _KERNEL_COLUMNS, "No kernel matches. Only GPU runs have any.")


def _render_plain(run: Run, by: str, shown: list[str], when_empty: str) -> None:
    query = ops.grouped(run.run_id, by, name=search("Name"))
    table = state.table(ops.first_rows(query, _MOST_ROWS))
    if not table.rows:
        st.info(when_empty)
        return
    widgets.grid(table, shown, view=ops.GROUPINGS[by].view, rows=13)
    _footer(query, table, f"{run.name}-{by}", "")


def _footer(query: Query, table: Table, file_name: str, hint: str) -> None:
    in_all, ledger = table.rows[0][-1], state.ledger()
    count = f"{in_all:,} rows."
    if in_all > len(table.rows):
        count = f"The first {len(table.rows):,} of {in_all:,} rows; the export has all."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{count} {hint}")
        widgets.show_sql(query)
        pretty = st.checkbox("Pretty-print", key="pretty", bind="query-params")
        widgets.download(lambda: ledger.table(query), file_name, pretty=pretty)
