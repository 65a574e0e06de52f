"""Which columns and rows of a diff people see."""

from typing import Any

from ..analysis.diff import Diff
from ..tables import Table
from .blocks import more

_LEAST_CHANGE_US = 5e-7  # less reads as 0
OF_IDLE = ["cause", "name", "base_us", "new_us", "delta_us"]
_CHANGE = ["base_us", "new_us", "delta_us", "change_pct"]
_WHY = ["status", "cause", "detail"]
_OF_PROGRAMS = [
    *("name", "base_executions", "new_executions", "base_median_us", "new_median_us"),
    *("median_change_pct", "noise_pct", "verdict", "base_p99_us", "new_p99_us", "delta_us"),
    "cause",
]


def shown(rows: Table) -> list[str]:
    if "base_median_us" in rows.columns:
        return [column for column in _OF_PROGRAMS if column in rows.columns]
    if "status" not in rows.columns:
        return rows.columns
    if is_tree(rows):
        return ["name", *(f"subtree_{column}" for column in _CHANGE), "delta_us", *_WHY]
    places = [rows.column(name) for name in ("program", "inputs") if name in rows.columns]
    programs = set(zip(*places, strict=True))
    several = ["program", "inputs"] if len(programs - {(None, None)}) > 1 else []
    return ["name", *several, *_CHANGE, *_WHY]


def is_tree(rows: Table) -> bool:
    return "depth" in rows.columns and any(depth > 1 for depth in rows.column("depth"))


def as_tree(rows: Table, top: int) -> list[tuple[Any, ...]]:
    """The layers whose subtrees changed most, each under those above it."""
    name, delta = rows.columns.index("name"), rows.columns.index("subtree_delta_us")
    by_name = {row[name]: row for row in rows.rows}

    def path(row: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        parts = row[name].split("/")
        return [by_name["/".join(parts[:depth])] for depth in range(1, len(parts))] + [row]

    largest = sorted(rows.rows, key=lambda row: -abs(row[delta]))[: top or None]
    kept = {each for row in largest for each in path(row)}
    return sorted(kept, key=lambda row: [(-abs(each[delta]), each[name]) for each in path(row)])


def tells_of_idle(diff: Diff) -> bool:
    """Whether idle time is among the main causes, or is missing from the rows, as without steps."""
    if diff.basis == "capture":
        return bool(diff.idle_table.rows) and not diff.busy_only
    return any(row["layer"] is None for row in diff.causes_table.records())


def bars(rows: Table, top: int) -> list[tuple[str, float]]:
    """A waterfall's names and changes: the first `top` rows that moved, then the rest as one."""
    moved = [delta for delta in rows.column("delta_us") if abs(delta) >= _LEAST_CHANGE_US]
    found = [(_label(row), row["delta_us"]) for row in rows.head(top).records()[: len(moved)]]
    if len(moved) > top:
        found.append((more(len(moved) - top, "change"), sum(moved[top:])))
    return found


def _label(row: dict[str, Any]) -> str:
    """In a serving run, one op has a row for each size of input. A program's name has them."""
    inputs = row.get("inputs") or ""
    return str(row["name"]) if inputs in row["name"] else f"{row['name']} {inputs}"
