"""One row of a diff: why it changed, and the ways to its ops and its history."""

from functools import partial
from typing import Any

import streamlit as st

from ....api import Diff, Run
from ....api.display import cells
from ....api.selects import changes
from ....api.tables import Query, Table
from .. import links, messages, state, tables, url
from ..links import Link

_MEANINGS = {
    "collective": "A collective was added, removed or resized.",
    "dtype": "It computes in another element type.",
    "shape": "Its arrays have other shapes.",
    "calls": "It runs another number of times.",
    "fusion": "The same ops are grouped into other kernels.",
    "wait": "The collective waits longer, or less long, for a late device.",
    "speed": "The same work takes another time.",
    "compile": "The devices wait for a compilation.",
    "transfer": "The devices wait for a transfer.",
    "sync": "The devices wait while the host catches up after it waited for them.",
    "allocation": "The devices wait while the host gets or frees memory.",
    "operator": "The devices wait for an operator that runs on the host.",
    "profiler": "The devices wait for the profiler.",
    "annotation": "The devices wait while the host is in one of your annotations.",
    "dispatch": "The devices wait while the host launches their work.",
    "host": "The devices wait while the host is in code that is not traced.",
    "device": "The devices are idle although their work has been launched.",
}
_MOST_ROWS_OF_ONE_NAME = 5


def render(result: Diff, by: str) -> None:
    name, names = url.get("row"), result.table.column("name")
    rows = result.table.take([place for place, each in enumerate(names) if each == name])
    if not rows.rows:
        messages.info(f"This diff has no row named {name}.")
        return
    st.container(key="op_name").text(name)
    first, *_ = records = rows.records()
    for row in records[:_MOST_ROWS_OF_ONE_NAME]:
        with st.container(border=True):
            st.text("\n".join(_lines(row)))
    if len(records) > _MOST_ROWS_OF_ONE_NAME:
        st.caption(
            f"The table has {len(records) - _MOST_ROWS_OF_ONE_NAME:,} more rows of this name."
        )
    if first.get("matched_by") == "idle" or by == "program":
        tab = (
            {"tab": "Work", "program": first["program"]} if by == "program" else {"tab": "Devices"}
        )
        _open_in_each(result, first, tab)
        _history_link(result, "The step time's history", {})
        return
    query = changes.ops_behind(result.base.run_id, result.run.run_id, by, name)
    behind = state.table(query)
    if by in ("scope", "category"):
        _history_link(result, "Its history", {by: name})
    elif by == "op" and behind.rows:
        _history_link(result, "Its history", {"op": behind.column("layer_key")[0]})
    _ops(result, behind, query)


def _open_in_each(result: Diff, row: dict[str, Any], view: url.Parameters) -> None:
    for run, lacking in ((result.base, "added"), (result.run, "removed")):
        if row.get("status") != lacking:
            label = messages.as_text(f"Open it in {run.name}")
            links.link("ops", label, {"run": links.reference(run), **view})


def _history_link(result: Diff, label: str, followed: dict[str, str]) -> None:
    if history := links.to_history(result.run, followed):
        links.link("history", label, history.parameters)
    else:
        st.caption(
            "A history needs runs with steps and a model, which the Runs page can give them."
        )


def _ops(result: Diff, behind: Table, query: Query) -> None:
    def to_op(run: Run, row: dict[str, Any]) -> Link:
        return links.to_run(run, op=row["op_name"])

    look = tables.Look(
        ["op_name", "base_us", "new_us", "delta_us"],
        leads={"base_us": partial(to_op, result.base), "new_us": partial(to_op, result.run)},
    )
    title = "Its ops. A time opens the op in that run"
    tables.of_rows("behind", behind, look, title=title, query=query)


def _lines(row: dict[str, Any]) -> list[str]:
    of = "subtree_" if "subtree_delta_us" in row else ""
    percent = row.get(f"{of}change_pct")
    lines = [
        f"{cells.duration(row[f'{of}base_us'])} → {cells.duration(row[f'{of}new_us'])}: "
        + cells.duration(row[f"{of}delta_us"], signed=True)
        + ("" if percent is None else f" ({percent:+.1f}%)")
        + (f", {row['status']}" if row.get("status") in ("added", "removed") else "")
    ]
    if row.get("cause"):
        lines.append(f"Cause: {row['cause']}. {_MEANINGS.get(row['cause'], '')}")
    for label, column in (("Detail", "detail"), ("Line", "user_source"), ("Program", "program")):
        if row.get(column):
            lines.append(f"{label}: {cells.printable(row[column])}")
    return lines
