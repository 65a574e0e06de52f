"""Finds the range that each range began inside of."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from .columns import Columns, in_batches
from .layers import Threads


def sweep(stage: DuckDBPyConnection, ranges: str) -> Iterator[Columns]:
    """One row per range: its id, kind, start_ps and end_ps, and the same after parent_. Those are
    -1 where it has no parent in its layer."""
    threads = Threads(stage, ranges)
    return in_batches(
        layer.ranges | {f"parent_{name}": column for name, column in layer.parents().items()}
        for thread_id in threads.ids
        for layer in threads.layers(thread_id).values()
    )
