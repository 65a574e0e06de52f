"""Finds the cycles in a sequence, nested ones included.

An anchor is something that happens once in each iteration, and so cuts a loop into similar parts.
It is an annotation, or a run of a few symbols. Few are tried, so the cost is that of a sort.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from .sequence import Flags, Floats, Ints, Sequence

NEARLY_ALL = 0.8
_LEAST_SHARE_ALIKE = 2 / 3
_MAX_DIFFERENCE = 0.25  # of an iteration's items, against the usual iteration
_LONGEST_ANCHOR = 4
_NGRAMS_PER_ITERATION = 16
_TRIED = 12  # of the shortest cycles, of the longest, and of the annotations
_SAMPLED_ITERATIONS = 64


@dataclass(frozen=True)
class Cycle:
    cuts: Ints
    """The place at which each iteration begins."""
    usual: Ints
    """How often each symbol occurs in the usual iteration."""
    annotation: str | None = None

    @property
    def length(self) -> float:
        return float(np.median(np.diff(self.cuts)))

    @property
    def holds(self) -> Flags:
        return self.usual > 0


def cycles_in(sequence: Sequence, annotations: Mapping[str, Ints]) -> list[Cycle]:
    """The shortest first. `annotations` has the places at which each begins."""
    anchors = _anchors(sequence)
    tried: list[tuple[Ints, str | None]] = [
        (places, None) for places in anchors[:_TRIED] + anchors[_TRIED:][-_TRIED:]
    ]
    by_count = {len(places): name for name, places in reversed(list(annotations.items()))}
    tried += [(annotations[by_count[n]], by_count[n]) for n in sorted(by_count) if n > 1][:_TRIED]
    found = (_cycle(sequence, moved_to_start(sequence, places), name) for places, name in tried)
    return sorted(filter(None, found), key=lambda cycle: (cycle.length, bool(cycle.annotation)))


def moved_to_start(sequence: Sequence, anchors: Ints) -> Ints:
    """Moves anchors back over what precedes them all, which leads to where the first iteration
    began."""
    if len(anchors) < 2:
        return anchors
    reach = int(min(anchors[0], np.diff(anchors).min() - 1))
    head = sequence.symbols[anchors[0] - reach : anchors[0]]
    shared = [
        np.argmax(np.append((sequence.symbols[at - reach : at] != head)[::-1], True))
        for at in anchors[1 : 1 + _SAMPLED_ITERATIONS]
    ]
    return anchors - int(np.median(shared))


def _anchors(sequence: Sequence) -> list[Ints]:
    """For each length of iteration, the places of the run of symbols that recurs most evenly."""
    by_count: dict[int, tuple[float, Ints]] = {}
    runs = sequence.symbols
    for size in range(1, min(_LONGEST_ANCHOR, len(sequence) - 1) + 1):
        if size > 1:
            longer = runs[:-1] * len(sequence.vocabulary.names) + sequence.symbols[size - 1 :]
            runs = np.unique(longer, return_inverse=True)[1]
        for spread, places in _evenest_by_count(sequence, runs):
            if spread < by_count.get(len(places), (np.inf,))[0]:
                by_count[len(places)] = spread, places
    by_length = {}
    for _, (_, places) in sorted(by_count.items()):
        gaps = np.diff(places)
        length = np.median(gaps)
        if np.mean(abs(gaps - length) <= _MAX_DIFFERENCE * length) >= 1 / 2:
            by_length[length] = places
    return [by_length[length] for length in sorted(by_length)]


def _evenest_by_count(sequence: Sequence, runs: Ints) -> Iterator[tuple[float, Ints]]:
    order = np.argsort(runs, kind="stable")
    _, firsts, counts = np.unique(runs[order], return_index=True, return_counts=True)
    lasts, iterations = firsts + counts - 1, np.maximum(counts - 1, 1)
    squares = np.append(0, np.cumsum(np.diff(order).astype(float) ** 2))
    mean_gaps = np.maximum(order[lasts] - order[firsts], 1) / iterations
    spreads = np.round((squares[lasts] - squares[firsts]) / iterations / mean_gaps**2, 9)
    spanned = sequence.work_before[order[lasts] + 1] - sequence.work_before[order[firsts]]
    wide = np.flatnonzero((counts > 1) & (spanned * counts / iterations >= 1 / 2))
    wide = wide[np.lexsort((order[firsts[wide]], spreads[wide], counts[wide]))]
    for run in wide[np.unique(counts[wide], return_index=True)[1]]:
        yield spreads[run], order[firsts[run] : lasts[run] + 1]


def _cycle(sequence: Sequence, cuts: Ints, annotation: str | None) -> Cycle | None:
    """The cycle, if most iterations are alike and they hold nearly all the work. An annotation
    marks each start, so then only which ops occur must agree, and not how often."""
    length = int(np.median(np.diff(cuts)))
    end = min(cuts[-1] + length, len(sequence))
    is_whole = annotation or end - cuts[-1] >= (1 - _MAX_DIFFERENCE) * length
    bounds = np.append(cuts, end) if is_whole else cuts
    iterations = len(bounds) - 1
    if iterations < 2:
        return None
    inside = slice(bounds[0], bounds[-1])
    usual, difference = _tally(
        sequence.symbols[inside], bounds, len(sequence.vocabulary.names), bool(annotation)
    )
    cycle = Cycle(cuts, usual, annotation)
    if not annotation:
        # The order must agree too, so n-grams are compared. Long iterations need long n-grams, as
        # short ones would agree by chance.
        size = max(
            each for each in sequence.ngrams if each <= max(length / _NGRAMS_PER_ITERATION, 2)
        )
        ngrams = sequence.ngrams[size][inside].copy()
        straddling = (bounds[:-1, None] - bounds[0] + np.arange(size - 1)).ravel()
        ngrams[straddling[straddling < len(ngrams)]] = 0
        _, difference = _tally(ngrams, bounds, 0, False)
    allowed = _MAX_DIFFERENCE if iterations > 2 else 0
    are_alike = np.mean(difference <= allowed) >= _LEAST_SHARE_ALIKE
    near = slice(max(cuts[0] - length, 0), end + length)
    held_ps = sequence.work_ps[near][cycle.holds[sequence.symbols[near]]].sum()
    return cycle if are_alike and held_ps >= NEARLY_ALL * sequence.work_ps.sum() else None


def _tally(ids: Ints, bounds: Ints, size: int, by_presence: bool) -> tuple[Ints, Floats]:
    """How often each id is in the usual iteration, and by what share each iteration differs from
    that."""
    iterations = len(bounds) - 1
    # Only these can be in the usual iteration, which keeps the table as small as the sequence.
    is_common = 2 * np.bincount(ids, minlength=size) >= iterations
    columns = np.where(is_common, np.cumsum(is_common), 0)
    width = columns.max() + 1
    cells = np.repeat(np.arange(iterations), np.diff(bounds)) * width + columns[ids]
    counts = np.bincount(cells, minlength=iterations * width).reshape(iterations, width)
    usual = np.sort(counts, axis=0)[(iterations - 1) // 2]
    usual[0] = 0
    seen, wanted = (np.minimum(each, 1) if by_presence else each for each in (counts, usual))
    return usual[columns], abs(seen - wanted).sum(axis=1) / max(wanted.sum(), 1)
