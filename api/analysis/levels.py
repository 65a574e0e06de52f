"""Finds a series' levels, outliers and shifts. These are pure functions, with no database.

Everything works on logarithms, since timing noise is proportional. docs/history.md has the method.
"""

import math
from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import NormalDist, fmean, linear_regression, median

LASTING_RUNS = 3
FEWEST_FOR_SHIFTS = 2 * LASTING_RUNS
BASELINE_RUNS = 10
LEAST_NOISE = 0.005  # or after identical runs, any tiny change would be significant
LARGE_CHANGE = math.log(1.1)
MOST_NOISE = 0.25

_CLEARLY_BETTER = 7.35  # the 95% bound on the likelihood ratio of two places for a shift
_MAD_OF_DIFFERENCES = NormalDist().inv_cdf(0.75) * math.sqrt(2)
TAIL_DEGREES = 4  # of the Student distribution that stands for noise with a heavy tail


@dataclass(frozen=True)
class Level:
    """Runs between two shifts. `members` are their positions, outliers left out."""

    members: list[int]
    value: float


@dataclass(frozen=True)
class LevelFit:
    """`unsettled` are the newest runs, if they stand apart: they may be the start of a level.

    `errors` say how far each run is from those before it in its level, and `outlier_errors` how
    far each outlier is from its level.
    """

    levels: list[Level]
    outliers: list[int]
    unsettled: list[int]
    errors: list[float]
    outlier_errors: list[float]

    @property
    def noise(self) -> float:
        return root_mean_square(self.errors)


def analyse(values: Sequence[float], commits: Sequence[str] | None = None) -> LevelFit:
    """Splits a series, oldest first, into lasting levels. A zero is an op that did not run.

    A shift falls among the samples of one commit only if it clearly is not between two.
    """
    logs = logarithms(values)
    apart = _outliers(logs, _scale([math.log(each) for each in values if each > 0]))
    kept = [i for i in range(len(logs)) if i not in apart]
    neighbours = enumerate(pairwise(commits[i] for i in kept), 1) if commits else ()
    inside = {at for at, (before, after) in neighbours if before == after}
    scale = _scale([logs[i] for i in kept if values[i] > 0])

    def split(scale: float) -> tuple[list[list[int]], list[float]]:
        cuts = [0, *_change_points([logs[i] for i in kept], scale, inside), len(kept)]
        groups = [kept[start:end] for start, end in pairwise(cuts)]
        return groups, [e for each in groups for e in prediction_errors([logs[i] for i in each])]

    groups, errors = split(scale)
    # If the series drifts, successive differences understate the noise. So it is split again with
    # the long-run deviation of a first-order autoregression.
    spread = root_mean_square(errors)
    if len(groups) > 1 and spread > scale:
        groups, errors = split(spread * math.sqrt(2 * (spread / scale) ** 2 - 1))
    centres = [fmean(logs[i] for i in members) for members in groups]
    levels = [Level(members, fmean(values[i] for i in members)) for members in groups]

    # Between two levels, the runs that are nearer to the later one are its start.
    for (earlier, later), (low, high) in zip(pairwise(groups), pairwise(centres), strict=True):
        while (i := later[0] - 1) > earlier[-1] and abs(logs[i] - high) < abs(logs[i] - low):
            later.insert(0, i)
            apart.remove(i)
    outliers = sorted(i for i in apart if i < kept[-1])
    outlier_errors = [
        logs[i] - centres[max(sum(members[0] < i for members in groups) - 1, 0)] for i in outliers
    ]
    return LevelFit(levels, outliers, sorted(apart - set(outliers)), errors, outlier_errors)


def logarithms(values: Sequence[float]) -> list[float]:
    absent = math.log(min((each for each in values if each > 0), default=1)) - 1
    return [math.log(each) if each > 0 else absent for each in values]


def prediction_errors(logs: Sequence[float]) -> list[float]:
    """Each value less the mean of those just before it, scaled to the noise of one run. These are
    the errors that a baseline would have made, so they include any drift."""
    sums = [0.0, *accumulate(logs)]
    counts = ((at, min(at, BASELINE_RUNS)) for at in range(1, len(logs)))
    return [(logs[at] - (sums[at] - sums[at - n]) / n) * math.sqrt(n / (n + 1)) for at, n in counts]


def squares_around_mean(values: Sequence[float]) -> float:
    centre = fmean(values)
    return sum((each - centre) ** 2 for each in values)


def root_mean_square(values: Sequence[float]) -> float:
    return math.sqrt(fmean(each**2 for each in values)) if values else 0.0


def plausible_starts(logs: Sequence[float], start: int, risk: float) -> range:
    """Where the second of two levels may begin, given that `start` fits well. The true place is
    outside of the range with a chance of about `risk`."""
    low, high = median(logs[:start]), median(logs[start:])
    distances = sorted(abs(each - (high if i >= start else low)) for i, each in enumerate(logs))
    # Fitting two medians makes two distances too small, so the smallest two are dropped.
    usual = distances[2:] or [0.0]
    scale = max(min(root_mean_square(usual), 2 * median(usual)), LEAST_NOISE)

    def misfit(distance: float) -> float:
        return (TAIL_DEGREES + 1) / 2 * math.log1p((distance / scale) ** 2 / TAIL_DEGREES)

    costs = list(accumulate(misfit(each - low) - misfit(each - high) for each in logs[:-1]))
    least = min(costs)
    weights = list(accumulate(math.exp(least - cost) for cost in costs))
    first, last = (
        next(at for at, weight in enumerate(weights, 1) if weight >= share * weights[-1])
        for share in (risk / 2, 1 - risk / 2)
    )
    return range(first, last + 1)


def drift(logs: Sequence[float]) -> float | None:
    """The change from end to end of a level, if it slopes by more than its runs scatter."""
    if len(logs) < FEWEST_FOR_SHIFTS:
        return None
    slope, squares = _slope(logs)
    change = slope * (len(logs) - 1)
    return change if abs(change) > max(LARGE_CHANGE, 4 * math.sqrt(squares / len(logs))) else None


def _slope(logs: Sequence[float]) -> tuple[float, float]:
    """The least-squares slope, and the sum of squared residuals."""
    slope, start = linear_regression(range(len(logs)), logs)
    return slope, sum((each - start - slope * i) ** 2 for i, each in enumerate(logs))


def _scale(logs: Sequence[float]) -> float:
    """The noise, from successive differences: a shift spoils only one, and an outlier two."""
    gaps = [abs(b - a) for a, b in pairwise(logs)]
    if not gaps:
        return LEAST_NOISE
    rough = max(median(gaps) / _MAD_OF_DIFFERENCES, LEAST_NOISE)
    usual = [gap for gap in gaps if gap <= 5 * rough]
    return max(root_mean_square(usual) / math.sqrt(2), LEAST_NOISE)


def _outliers(logs: Sequence[float], scale: float) -> set[int]:
    """Hampel's identifier: values far from the median of a window around them. That median moves to
    a new level only if the level lasts."""
    if len(logs) < LASTING_RUNS:
        return set()
    window_size = 2 * LASTING_RUNS - 1
    width = min(window_size, len(logs))
    # In a short series one outlier can distort `scale`, so each window's own spread is used too.
    limit = scale * (3.5 + 15 / len(logs)) if len(logs) >= window_size else math.inf
    found = set()
    for i, value in enumerate(logs):
        start = min(max(i - width // 2, 0), len(logs) - width)
        window = logs[start : start + width]
        centre = median(window)
        gross = max(MOST_NOISE, 10 * median(abs(each - centre) for each in window))
        if abs(value - centre) > min(limit, gross):
            found.add(i)
    return found


def _change_points(logs: Sequence[float], scale: float, unlikely: set[int]) -> list[int]:
    """Seeded binary segmentation (Kovács, Li, Bühlmann and Munk) on the CUSUM statistic."""
    count = len(logs)
    if count < FEWEST_FOR_SHIFTS:
        return []
    sums = [0.0, *accumulate(logs)]
    limit = scale * (math.sqrt(2 * math.log(count)) + 1.4 + 8 / count)

    def best_split(start: int, end: int) -> tuple[float, int]:
        def cusum(at: int) -> float:
            left, right = at - start, end - at
            gap = (sums[at] - sums[start]) / left - (sums[end] - sums[at]) / right
            return abs(gap) * math.sqrt(left * right / (left + right))

        def merit(at: int) -> float:
            penalty = _CLEARLY_BETTER * scale**2 if at in unlikely else 0
            return cusum(at) ** 2 - penalty

        splits = range(start + LASTING_RUNS, end - LASTING_RUNS + 1)
        best = max(splits, key=merit, default=None)
        return (0.0, start) if best is None else (cusum(best), best)

    cuts = [0, count]
    candidates = [(*best_split(*span), *span) for span in _seeded_intervals(count)]
    while candidates and (strongest := max(candidates))[0] > limit:
        insort(cuts, at := strongest[1])
        place = cuts.index(at)
        candidates = [each for each in candidates if not each[2] < at < each[3]]
        for start, end in pairwise(cuts[place - 1 : place + 2]):
            # A short segment may contain no seeded interval, so it becomes a candidate itself.
            if not any(start <= each[2] < end for each in candidates):
                candidates.append((*best_split(start, end), start, end))
    # Each cut is placed again between its neighbours, and must hold there too.
    i = 1
    while i < len(cuts) - 1:
        strength, cuts[i] = best_split(cuts[i - 1], cuts[i + 1])
        start, end = cuts[i - 1], cuts[i + 1]
        if strength > limit and _is_abrupt(logs[start:end], cuts[i] - start, scale):
            i += 1
        else:
            del cuts[i]
            i = max(i - 1, 1)
    return cuts[1:-1]


def _is_abrupt(logs: Sequence[float], at: int, scale: float) -> bool:
    """Whether a step fits better than a slope does. A machine's drift is no shift."""
    _, around_slope = _slope(logs)
    around_step = sum(map(squares_around_mean, (logs[:at], logs[at:])))
    return around_slope - around_step > 3 * scale**2


def _seeded_intervals(count: int) -> Iterator[tuple[int, int]]:
    length = float(count)
    while length >= FEWEST_FOR_SHIFTS - 1:
        moves = 2 * math.ceil(count / length) - 2
        for move in range(moves + 1):
            start = move * (count - length) / max(moves, 1)
            yield int(start), min(math.ceil(start + length), count)
        length /= math.sqrt(2)
