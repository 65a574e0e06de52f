"""Finds the container that each span runs in. Unlike in a layer, spans may overlap in part."""

from collections.abc import Iterator

import numpy as np
from duckdb import DuckDBPyConnection

from .columns import BATCH_ROWS, Columns, Ints, grouped, in_batches


def sweep(stage: DuckDBPyConnection, spans: str) -> Iterator[Columns]:
    """One row per span and container that it is inside of, or overlaps: its lane_id, start_ps and
    end_ps, the container's span_id as parent_id, and is_inside.

    `spans` also has track_id, order_ps and is_container.
    """
    columns = stage.execute(
        f"SELECT track_id, lane_id, span_id, start_ps, end_ps, is_container FROM {spans} "
        "ORDER BY track_id, order_ps, start_ps - end_ps, span_id"
    ).fetchnumpy()
    tracks = grouped(columns, "track_id").values()
    return in_batches(part for track in tracks for part in _candidates(track))


def _candidates(track: Columns) -> Iterator[Columns]:
    """A span's parent is the latest container before it, or one of that one's ancestors."""
    starts, ends = track["start_ps"], track["end_ps"]
    containers = np.flatnonzero(track["is_container"])
    above = _last_to_outlast(ends[containers])
    for first in range(containers[0] + 1, len(starts), BATCH_ROWS):
        rows = np.arange(first, min(first + BATCH_ROWS, len(starts)))
        tried = np.searchsorted(containers, rows) - 1
        while len(rows):
            parents = containers[tried]
            is_inside = (starts[rows] >= starts[parents]) & (ends[rows] <= ends[parents])
            meets = is_inside | (starts[rows] < ends[parents])
            own = {name: track[name][rows[meets]] for name in ("lane_id", "start_ps", "end_ps")}
            yield own | {
                "parent_id": track["span_id"][parents[meets]],
                "is_inside": is_inside[meets],
            }
            goes_on = ~is_inside & (above[tried] >= 0)
            rows, tried = rows[goes_on], above[tried[goes_on]]


def _last_to_outlast(ends: Ints) -> Ints:
    """For each, the nearest earlier one that ends no sooner, or -1."""
    found = np.arange(len(ends)) - 1
    unsettled = np.arange(len(ends))
    while len(unsettled):
        guesses = found[unsettled]
        unsettled = unsettled[(guesses >= 0) & (ends[guesses] < ends[unsettled])]
        found[unsettled] = found[found[unsettled]]
    return found
