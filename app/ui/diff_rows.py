"""A diff's rows, as a table."""

from collections.abc import Callable
from typing import Any

from ...api.display import diff_columns
from ...api.tables import Table
from . import links, tables

_HEADINGS = {
    **{
        f"subtree_{column}": tables.heading(column)
        for column in ("base_us", "new_us", "change_pct")
    },
    "subtree_delta_us": "delta",
}


def table(
    key: str,
    rows: Table,
    lead: Callable[[dict[str, Any]], links.Link] | None = None,
    **options: Any,
) -> None:
    """`lead` is where a row's name leads, and `options` go to `tables.of_rows`."""
    shown = diff_columns.shown(rows)
    view = "rollup_diff" if "depth" in rows.columns else "op_diff"
    look = tables.Look(
        shown,
        "program_diff" if "base_median_us" in rows.columns else view,
        leads={"name": lead} if lead else {},
        headings=_HEADINGS | ({"delta_us": "own delta"} if "subtree_delta_us" in shown else {}),
    )
    tables.of_rows(key, rows, look, **options)
