"""Ranges that nest. Each thread has several layers of them, which do not affect each other."""

import numpy as np
from duckdb import DuckDBPyConnection

from .columns import Columns, Ints, grouped, rows_of

_DESCRIPTION = ("id", "kind", "start_ps", "end_ps")


class Layer:
    """One layer's ranges, in order of their starts. If a range outlasts its parent, the two swap
    ends, so that they nest."""

    def __init__(self, ranges: Columns) -> None:
        if ranges["hides_inner"].any():
            ends = ranges["end_ps"]
            is_outermost = np.append(True, ends[1:] > np.maximum.accumulate(ends)[:-1])
            ranges = rows_of(ranges, np.flatnonzero(is_outermost))
        self.ranges = {name: ranges[name] for name in _DESCRIPTION}
        self.starts, self.ends = ranges["start_ps"], np.sort(ranges["end_ps"])
        self._count = len(self.starts)
        places = np.arange(self._count)
        self._depths = places + 1 - np.searchsorted(self.ends, self.starts, "right")
        self._keys = np.sort(self._depths * self._count + places)
        by_depth = rows_of(self.ranges, self._keys % max(self._count, 1))
        self._by_depth = {name: np.append(each, np.int8(-1)) for name, each in by_depth.items()}

    def innermost_at(self, times_ps: Ints) -> Columns:
        if 2 * self._count < len(times_ps):  # it changes only at its own edges
            edges = np.sort(np.append(self.starts, self.ends), kind="stable")
            rows = np.append(-1, self._rows_at(edges))[np.searchsorted(edges, times_ps, "right")]
        else:
            rows = self._rows_at(times_ps)
        return rows_of(self._by_depth, rows)

    def parents(self) -> Columns:
        return rows_of(self._by_depth, self._last_at(self._depths - 1, np.arange(self._count)))

    def _rows_at(self, times_ps: Ints) -> Ints:
        begun = np.searchsorted(self.starts, times_ps, "right")
        return self._last_at(begun - np.searchsorted(self.ends, times_ps, "right"), begun)

    def _last_at(self, depths: Ints, begun: Ints) -> Ints:
        """Of the first `begun` ranges, the last that began at this depth, which at 0 is row -1."""
        return np.searchsorted(self._keys, depths * self._count + begun) - 1


class Threads:
    """Reads a relation with thread_id, layer (an ENUM), id, kind, start_ps, end_ps and hides_inner,
    which says that the layer's outermost range counts."""

    def __init__(self, stage: DuckDBPyConnection, ranges: str) -> None:
        ((self._names,),) = stage.execute(
            f"SELECT enum_range(any_value(layer)) FROM (FROM {ranges} LIMIT 0)"
        ).fetchall()
        found = stage.execute(
            f"""
            SELECT thread_id * {len(self._names)} + enum_code(layer) AS track_id, hides_inner,
                {", ".join(_DESCRIPTION)}
            FROM {ranges} WHERE end_ps > start_ps ORDER BY track_id, start_ps, end_ps DESC, id"""
        ).fetchnumpy()
        self._tracks, self._nothing = grouped(found, "track_id"), rows_of(found, slice(0))
        self.ids = sorted({track_id // len(self._names) for track_id in self._tracks})

    def layers(self, thread_id: int) -> dict[str, Layer]:
        own = enumerate(self._names, thread_id * len(self._names))
        return {name: Layer(self._tracks.get(track_id, self._nothing)) for track_id, name in own}
