"""Finds the innermost range around a moment on a thread."""

from typing import Any

import numpy as np

from .timeline import NONE


def innermost(threads: Any, starts: Any, ends: Any, at_threads: Any, moments: Any) -> Any:
    """For each moment, the index of the last range to begin of those around it, or NONE."""
    found = np.full(len(moments), NONE)
    for thread in np.unique(threads):
        own = np.flatnonzero(threads == thread)
        own = own[np.lexsort((-ends[own], starts[own]))]
        own_ends, outer = ends[own], _outer(ends[own].tolist())
        asked = np.flatnonzero(at_threads == thread)
        places = np.searchsorted(starts[own], moments[asked], "right") - 1
        while len(asked):
            asked, places = asked[places != NONE], places[places != NONE]
            is_open = own_ends[places] >= moments[asked]
            found[asked[is_open]] = own[places[is_open]]
            asked, places = asked[~is_open], outer[places[~is_open]]
    return found


def _outer(ends: list[int]) -> Any:
    """For each range, the last one before it that ends later."""
    outer, open_places = [], [NONE]
    for place, end in enumerate(ends):
        while open_places[-1] != NONE and ends[open_places[-1]] <= end:
            open_places.pop()
        outer.append(open_places[-1])
        open_places.append(place)
    return np.array(outer)
