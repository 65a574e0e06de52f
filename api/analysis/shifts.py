"""Where a series of runs changed its level, and which commits may have done that."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from . import levels, series, signals
from .ancestry import Ancestry
from .series import Record
from .signals import Figures

PLACEMENT_RISK = 0.02
_TINY_RISK = 1e-4
_NEARBY_RUNS = 10

FiguresOf = Callable[[Sequence[int]], list[Figures]]
"""Reads the runs at these positions."""


class Boundary(NamedTuple):
    """Positions of runs. `previous` and `first` are on either side of the likeliest place. `span`
    goes from the last that is surely on the old level to the first that is surely on the new."""

    previous: int
    first: int
    span: list[int]
    placed_by: str | None
    before: float = 0
    after: float = 0


@dataclass
class Segmentation:
    """A series divided into levels, with runs given by position. Each of `drifts` is a sloping
    level's first and last run, and its change."""

    level_of: dict[int, float] = field(default_factory=dict)
    boundaries: list[Boundary] = field(default_factory=list)
    outliers: set[int] = field(default_factory=set)
    unsettled: set[int] = field(default_factory=set)
    drifts: list[tuple[int, int, float]] = field(default_factory=list)
    noise: float | None = None


def segment(
    values: Sequence[float | None],
    commits: Sequence[str] | None = None,
    groups: Sequence[object] | None = None,
    figures_of: FiguresOf | None = None,
) -> Segmentation:
    """Runs without a value are passed over, and each group of runs is a series by itself."""
    known = {i: value for i, value in enumerate(values) if value is not None}
    segmentation = Segmentation()
    if len(known) < levels.FEWEST_FOR_SHIFTS:
        return segmentation
    grouped = defaultdict(list)
    for i in known:
        grouped[groups[i] if groups else None].append(i)
    for places in sorted(grouped.values(), key=len):
        own = [known[i] for i in places]
        found = levels.analyse(own, commits and [commits[i] for i in places])
        logs = dict(zip(places, levels.logarithms(own), strict=True))
        boundaries: list[Boundary] = []
        for old, new in pairwise(found.levels):
            start = places.index(boundaries[-1].first) if boundaries else old.members[0]
            window = places[start : new.members[-1] + 1]
            boundaries.append(_place(window, max(new.members[0] - start, 1), logs, figures_of))
        starts = [each.first for each in boundaries]
        segmentation.noise = found.noise
        segmentation.outliers |= {places[i] for i in found.outliers} - set(starts)
        segmentation.unsettled |= {places[i] for i in found.unsettled}

        means = []
        for first, end in pairwise([places[0], *starts, places[-1] + 1]):
            apart = segmentation.outliers | segmentation.unsettled
            members = [i for i in places if first <= i < end and i not in apart]
            means.append(fmean(known[i] for i in members))
            segmentation.level_of |= dict.fromkeys(members, means[-1])
            if change := levels.drift([logs[i] for i in members]):
                segmentation.drifts.append((members[0], members[-1], change))
        segmentation.boundaries += [
            each._replace(before=before, after=after)
            for each, (before, after) in zip(boundaries, pairwise(means), strict=True)
        ]
    segmentation.boundaries.sort()
    return segmentation


def _place(
    window: list[int], start: int, logs: dict[int, float], figures_of: FiguresOf | None
) -> Boundary:
    """`window` holds the runs of two levels, of which the second seems to begin at `start`."""
    own, placed_by = [logs[i] for i in window], None
    starts = levels.plausible_starts(own, start, PLACEMENT_RISK)
    if len(starts) > 1 and figures_of:
        possible = levels.plausible_starts(own, start, _TINY_RISK)
        skipped = max(starts[0] - _NEARBY_RUNS, 0)
        figures = figures_of(window[skipped : starts[-1] + _NEARBY_RUNS])
        split = min(max(start, starts[0]), starts[-1]) - skipped
        signal = signals.steadiest(figures[:split], figures[split:])
        steadier = levels.logarithms([signal.value(each) for each in figures])
        narrowed = [skipped + at for at in levels.plausible_starts(steadier, split, PLACEMENT_RISK)]
        if len(narrowed) < len(starts) and set(narrowed) & set(possible):
            starts, placed_by = range(narrowed[0], narrowed[-1] + 1), signal.name
    start = min(max(start, starts[0]), starts[-1])
    return Boundary(
        window[start - 1], window[start], window[starts[0] - 1 : starts[-1] + 1], placed_by
    )


def candidates(ancestry: Ancestry, span: Sequence[Record]) -> list[str]:
    """What came between the runs, oldest first: commits, whether or not they have a run, and the
    names of runs that have no commit, or uncommitted changes."""
    found: list[str] = []
    for before, after in pairwise(span):
        old, new, commit = ancestry.of(before), ancestry.of(after), after["git_commit"]
        if series.commit_of(before) == series.commit_of(after):
            continue
        if old and new and (line := ancestry.between(old, new)) is not None:
            found += map(ancestry.name, line)
        elif commit and commit != before["git_commit"]:
            found.append(commit)
        if not commit or after["git_dirty"] or before["git_dirty"]:
            found.append(after["name"])
    return list(dict.fromkeys(found))
