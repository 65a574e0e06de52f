"""One row of a diff: why it changed, and the ways to its ops and its history."""

from typing import Any

import streamlit as st

from ....api import Diff
from ....api.display import cells
from .. import links, messages, url

_MEANINGS = {
    "collective": "A collective was added, removed or resized.",
    "dtype": "It computes in another element type.",
    "shape": "Its arrays have other shapes.",
    "calls": "It runs another number of times.",
    "fusion": "The same ops are grouped into other kernels.",
    "speed": "The same work takes another time.",
}
_MOST_NAMESAKES = 5


def render(result: Diff, by: str) -> None:
    name, names = url.get("row"), result.table.column("name")
    rows = result.table.take([place for place, each in enumerate(names) if each == name])
    if not rows.rows:
        messages.info(f"This diff has no row named {name}.")
        return
    st.container(key="op_name").text(name)
    first, *_ = records = rows.records()
    for row in records[:_MOST_NAMESAKES]:
        with st.container(border=True):
            st.text("\n".join(_lines(row)))
    if len(records) > _MOST_NAMESAKES:
        st.caption(f"The table has {len(records) - _MOST_NAMESAKES:,} more rows of this name.")
    kind = _kind(first, by)
    views: dict[str, url.Parameters] = {
        "op": {"op": name},
        "scope": {"tab": "Ops", "name": name},
        "type": {"tab": "Ops", "type": name},
        "class": {"tab": "Work", "class": name},
        "program": {"tab": "Work", "program": first.get("program")},
        "idle": {"tab": "Devices"},
    }
    view = views.get(kind, {"tab": "HLO"})
    with st.container(gap=None):
        for run, lacking in ((result.base, "added"), (result.run, "removed")):
            if first.get("status") != lacking:
                label = messages.as_text(f"Open it in {run.name}")
                links.link("ops", label, {"run": links.reference(run), **view})
        followed = {kind: name} if kind in ("op", "scope", "category") else {}
        if history := links.to_history(result.run, followed):
            label = "Its history" if followed else "The step time's history"
            links.link("history", label, history.parameters)
        else:
            st.caption("A history needs the run to have a model, which the Runs page can give it.")


def _kind(row: dict[str, Any], by: str) -> str:
    """What the row's name is the name of."""
    return row["matched_by"] if row.get("matched_by") in ("idle", "scope", "category") else by


def _lines(row: dict[str, Any]) -> list[str]:
    of = "subtree_" * ("subtree_delta_us" in row)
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
