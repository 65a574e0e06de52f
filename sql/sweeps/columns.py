"""Takes a query's columns apart by group, and puts the groups' results together again."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
Ints = NDArray[np.int64]

BATCH_ROWS = 1 << 18


def rows_of(columns: Columns, rows: slice | Ints) -> Columns:
    if isinstance(rows, slice):
        return {name: column[rows] for name, column in columns.items()}
    return {name: column.take(rows) for name, column in columns.items()}


def grouped(columns: Columns, key: str) -> dict[int, Columns]:
    """Of rows that are sorted by that column."""
    keys = columns[key]
    bounds = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return {int(keys[a]): rows_of(columns, slice(a, z)) for a, z in pairwise(bounds) if a < z}


def in_batches(parts: Iterable[Columns]) -> Iterator[Columns]:
    """Small parts are joined, as each batch costs a query."""
    waiting: list[Columns] = []
    count = 0
    for part in parts:
        waiting.append(part)
        count += len(next(iter(part.values())))
        if count >= BATCH_ROWS // 4:
            yield _joined(waiting)
            waiting, count = [], 0
    if count:
        yield _joined(waiting)


def _joined(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
