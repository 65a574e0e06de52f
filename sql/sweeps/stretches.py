"""Finds what a thread was inside of, at given times.

A stretch lasts from one start or end of any of a thread's ranges to the next, so that in it each
layer has one innermost range, or none.
"""

from collections.abc import Iterator

import numpy as np
from duckdb import DuckDBPyConnection

from .columns import BATCH_ROWS, Columns, grouped, in_batches, rows_of
from .layers import Layer, Threads

_FOREVER_PS = 1 << 61


def sweep(stage: DuckDBPyConnection, ranges: str, lookups: str) -> Iterator[Columns]:
    """One row per lookup and stretch that it overlaps.

    `lookups` has thread_id, from_ps, to_ps and any other numbers, which are passed on. A row adds
    the stretch's start_ps and end_ps and, for each layer, LAYER_id, LAYER_kind, LAYER_start_ps and
    LAYER_end_ps. Those are -1 where it has no range.
    """
    asked = grouped(stage.execute(f"FROM {lookups} ORDER BY thread_id").fetchnumpy(), "thread_id")
    if asked:
        threads = Threads(stage, ranges)
        yield from in_batches(
            part for each in asked for part in _stretches_of(threads.layers(each), asked[each])
        )


def _stretches_of(layers: dict[str, Layer], lookups: Columns) -> Iterator[Columns]:
    edges = [edges for layer in layers.values() for edges in (layer.starts, layer.ends)]
    bounds = np.sort(np.concatenate([[-_FOREVER_PS], *edges, [_FOREVER_PS]]), kind="stable")
    bounds = bounds[np.append(True, bounds[1:] > bounds[:-1])]
    # The outer bounds are not searched, so that a damaged file's times beyond them get a stretch
    # too.
    firsts = np.searchsorted(bounds[1:-1], lookups["from_ps"], "right")
    counts = np.maximum(np.searchsorted(bounds[1:-1], lookups["to_ps"]) + 1 - firsts, 1)
    totals = np.cumsum(counts)
    for done in range(0, totals[-1], BATCH_ROWS):
        rows = np.arange(done, min(done + BATCH_ROWS, totals[-1]))
        asked = np.searchsorted(totals, rows, "right")
        stretches = rows + (firsts + counts - totals)[asked]
        part = rows_of(lookups, asked)
        part |= {"start_ps": bounds[stretches], "end_ps": bounds[stretches + 1]}
        for name, layer in layers.items():
            innermost = layer.innermost_at(part["start_ps"])
            part |= {f"{name}_{column}": values for column, values in innermost.items()}
        yield part
