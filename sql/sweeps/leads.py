"""Tracks a host's lead: how far ahead of its device it would be if it had not waited for it."""

from collections.abc import Iterator

import numpy as np
from duckdb import DuckDBPyConnection

from .columns import Columns, grouped, in_batches


def sweep(stage: DuckDBPyConnection, changes: str) -> Iterator[Columns]:
    """One row per piece of idle time that finds some lead left: its id, that lead_ps, and the
    wait_id of the last wait. The lead is a running sum that stops at 0.

    `changes` has series_id, at_ps, gap_ps to break ties, is_wait, id and change_ps.
    """
    columns = stage.execute(
        f"SELECT series_id, is_wait, id, change_ps FROM {changes} "
        "ORDER BY series_id, at_ps, gap_ps NULLS FIRST"
    ).fetchnumpy()
    return in_batches(map(_leads, grouped(columns, "series_id").values()))


def _leads(series: Columns) -> Columns:
    before_ps = np.cumsum(series["change_ps"]) - series["change_ps"]
    lead_ps = before_ps - np.minimum.accumulate(before_ps)
    rows = np.flatnonzero((lead_ps > 0) & ~series["is_wait"])
    waits = np.flatnonzero(series["is_wait"])
    last_waits = waits[np.searchsorted(waits, rows) - 1]
    return {"id": series["id"][rows], "lead_ps": lead_ps[rows], "wait_id": series["id"][last_waits]}
