"""What one device was asked to do, in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Vocabulary:
    """The programs, or else the ops. Each array has an entry for each name."""

    names: list[str]
    is_forward: Flags
    """Whether it multiplies matrices in a forward pass."""
    is_backward: Flags
    has_variants: Flags
    """Whether it ran with several shapes."""
    most_kernels: Ints
    """The most that one call of an op launched, as a replayed graph launches many."""
    is_of_programs: bool


@dataclass(frozen=True)
class Sequence:
    """Each array has an entry for each work item: an execution of a program, or a call of an op."""

    vocabulary: Vocabulary
    symbols: Ints
    work_ps: Floats
    host_ps: Ints
    """When the host issued it. It never decreases."""

    def __len__(self) -> int:
        return len(self.symbols)

    def only(self, places: Ints) -> "Sequence":
        arrays = ("symbols", "work_ps", "host_ps")
        return replace(self, **{name: getattr(self, name)[places] for name in arrays})

    @cached_property
    def work_before(self) -> Floats:
        """The share of all work that comes before each place."""
        totals = np.append(0, np.cumsum(self.work_ps))
        return np.asarray(totals / max(totals[-1], 1), np.float64)

    @cached_property
    def shares(self) -> Floats:
        """Each symbol's share of all work."""
        totals = np.bincount(self.symbols, self.work_ps, len(self.vocabulary.names))
        return np.asarray(totals / max(self.work_ps.sum(), 1), np.float64)

    @cached_property
    def ngrams(self) -> dict[int, Ints]:
        """For n of 2, 4, 8 and 16: an id, from 1 up, for the n symbols that end at each place."""
        found, numbers = {}, self.symbols
        for half in (1, 2, 4, 8):
            both = np.roll(numbers, half) * (len(self) + 1) + numbers
            found[2 * half] = numbers = np.unique(both, return_inverse=True)[1] + 1
        return found

    def places_at(self, times_ps: Ints) -> Ints:
        """The place of the first item that was issued at or after each time."""
        places = np.unique(np.searchsorted(self.host_ps, times_ps))
        return places[places < len(self)]
