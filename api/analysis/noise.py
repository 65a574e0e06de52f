"""Noise between runs, outliers and change points: the statistics that SQL cannot express.

Everything works on logarithms, since timing noise is proportional. docs/history.md has the methods.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from statistics import NormalDist, fmean, median, pstdev

LASTING_RUNS = 3
FEWEST_FOR_SHIFTS = 2 * LASTING_RUNS
FEWEST_FOR_NOISE = 5
RECENT_RUNS = 50
ASSUMED_NOISE = 0.02
RISK = 0.04  # of calling a run slower that is not
# On a shared CPU, captures of one program seconds apart have differed by up to a third.
CPU_DRIFT = 0.10
DRIFT_WARNING = (
    "A CPU's speed drifts between captures, which can explain a change of a third, or more if "
    f"all ops share it. With {FEWEST_FOR_NOISE} other runs of the same model, the real noise is "
    "measured instead."
)

_BASELINE_RUNS = 20
_LEAST_NOISE = 0.005  # so that identical runs do not make the next hair's breadth significant
_FEWEST_DEGREES = 9
_BEYOND_NOISE = 0.25
_CLEARLY_BETTER = 7.35  # the 95% bound on the likelihood ratio of two places for a shift
_MAD_OF_DIFFERENCES = NormalDist().inv_cdf(0.75) * math.sqrt(2)


@dataclass(frozen=True)
class Level:
    """Runs between two shifts. `members` are their positions, outliers left out."""

    members: list[int]
    value: float


@dataclass(frozen=True)
class Series:
    levels: list[Level]
    outliers: list[int]
    noise: float
    degrees: int


@dataclass(frozen=True)
class Baseline:
    """What a new run is held against. `degrees` of freedom is None when the noise is assumed."""

    value: float
    members: list[int]
    noise: float
    degrees: int | None

    def margin(
        self, run_error: float = 0.0, base_error: float = 0.0, *, runs: int = 1, risk: float = RISK
    ) -> float:
        """The one-sided prediction bound for the mean of further `runs`, as a log ratio."""
        run, base = max(self.noise, run_error), max(self.noise, base_error)
        return student(self.degrees, risk) * math.sqrt(run**2 / runs + base**2 / len(self.members))

    def verdict(self, value: float, margin: float) -> str:
        change = math.log(value / self.value)
        return "slower" if change > margin else "faster" if change < -margin else "no change"


def analyse(values: Sequence[float], commits: Sequence[str] | None = None) -> Series:
    """Splits a series, oldest first, into lasting levels. A zero is an op that did not run.

    A shift falls among the samples of one commit only if it clearly is not between two.
    """
    present = [math.log(value) for value in values if value > 0]
    absent = min(present, default=0.0) - 1
    logs = [math.log(value) if value > 0 else absent for value in values]
    outliers = _outliers(logs, _scale(present))
    kept = [i for i in range(len(logs)) if i not in outliers]
    scale = _scale([logs[i] for i in kept if values[i] > 0])
    neighbours = enumerate(pairwise(commits[i] for i in kept), 1) if commits else ()
    inside = {at for at, (before, after) in neighbours if before == after}
    cuts = [0, *_change_points([logs[i] for i in kept], scale, inside), len(kept)]
    levels, squares = [], 0.0
    for start, end in pairwise(cuts):
        members = kept[start:end]
        centre = fmean(logs[i] for i in members)
        squares += sum((logs[i] - centre) ** 2 for i in members)
        levels.append(Level(members, fmean(values[i] for i in members)))
    degrees = max(len(kept) - len(levels), 1)
    return Series(levels, sorted(outliers), math.sqrt(squares / degrees), degrees)


def analyse_apart(
    values: Sequence[float], groups: Sequence[int], commits: Sequence[str]
) -> list[Series]:
    """Each group's values as a series of their own, with their positions among all."""
    found = []
    for group in set(groups):
        places = [i for i, each in enumerate(groups) if each == group]
        series = analyse([values[i] for i in places], [commits[i] for i in places])
        levels = [Level([places[i] for i in each.members], each.value) for each in series.levels]
        found.append(replace(series, levels=levels, outliers=[places[i] for i in series.outliers]))
    return found


def recent_baseline(values: Sequence[float]) -> Baseline:
    """The newest runs since the last shift."""
    members = analyse(values).levels[-1].members[-_BASELINE_RUNS:]
    return Baseline(fmean(values[i] for i in members), members, *_noise(values))


def named_baseline(value: float, others: Sequence[float], samples: int = 1) -> Baseline:
    """One run, or the mean of a commit's samples, with the noise that `others` show.

    Others that vary more than any noise does are variants of the model, and show nothing.
    """
    seen = _noise(others)
    return Baseline(
        value, list(range(samples)), *(seen if seen[0] <= _BEYOND_NOISE else _noise([]))
    )


def _noise(values: Sequence[float]) -> tuple[float, int | None]:
    if len(values) < FEWEST_FOR_NOISE:
        usual = analyse(values).levels[0].members if len(values) >= LASTING_RUNS else []
        seen = pstdev(math.log(values[i]) for i in usual) if usual else 0.0
        return max(seen, ASSUMED_NOISE), None
    series = analyse(values)
    # Smyth's moderated variance: the assumed noise stands in for the runs that a short series lacks.
    lacking = max(_FEWEST_DEGREES - series.degrees, 0)
    squares = series.degrees * series.noise**2 + lacking * ASSUMED_NOISE**2
    degrees = series.degrees + lacking
    return max(math.sqrt(squares / degrees), _LEAST_NOISE), degrees


def _scale(logs: Sequence[float]) -> float:
    """The noise, from successive differences: a shift spoils only one, and an outlier two."""
    gaps = [abs(b - a) for a, b in pairwise(logs)]
    if not gaps:
        return _LEAST_NOISE
    rough = max(median(gaps) / _MAD_OF_DIFFERENCES, _LEAST_NOISE)
    usual = [gap for gap in gaps if gap <= 5 * rough]
    return max(math.sqrt(fmean(gap**2 for gap in usual) / 2), _LEAST_NOISE)


def _outliers(logs: Sequence[float], scale: float) -> set[int]:
    """Hampel's identifier. Its window's median follows a level only if that lasts."""
    if len(logs) < LASTING_RUNS:
        return set()
    width = min(2 * LASTING_RUNS - 1, len(logs))
    # A short series' scale is uncertain, and one outlier can spoil it, but not a window's own.
    limit = scale * (3.5 + 15 / len(logs)) if len(logs) >= FEWEST_FOR_NOISE else math.inf
    found = set()
    for i, value in enumerate(logs):
        start = min(max(i - width // 2, 0), len(logs) - width)
        window = logs[start : start + width]
        centre = median(window)
        gross = max(_BEYOND_NOISE, 10 * median(abs(each - centre) for each in window))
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
            return cusum(at) ** 2 - _CLEARLY_BETTER * scale**2 * (at in unlikely)

        splits = range(start + LASTING_RUNS, end - LASTING_RUNS + 1)
        best = max(splits, key=merit, default=None)
        return (0.0, start) if best is None else (cusum(best), best)

    cuts = [0, count]
    candidates = [(*best_split(*span), *span) for span in _seeded_intervals(count)]
    for strength, at, start, end in sorted(candidates, reverse=True):
        if strength > limit and not any(start < cut < end for cut in cuts):
            cuts.append(at)
    cuts.sort()
    # Each cut is placed again between its neighbours, and must hold there too.
    i = 1
    while i < len(cuts) - 1:
        strength, cuts[i] = best_split(cuts[i - 1], cuts[i + 1])
        if strength > limit:
            i += 1
        else:
            del cuts[i]
    return cuts[1:-1]


def _seeded_intervals(count: int) -> Iterator[tuple[int, int]]:
    length = float(count)
    while length >= FEWEST_FOR_SHIFTS - 1:
        moves = 2 * math.ceil(count / length) - 2
        for move in range(moves + 1):
            start = move * (count - length) / max(moves, 1)
            yield int(start), min(math.ceil(start + length), count)
        length /= math.sqrt(2)


def student(degrees: int | None, risk: float) -> float:
    """Student's t quantile, by its Cornish-Fisher expansion."""
    z = NormalDist().inv_cdf(1 - risk)
    if degrees is None:
        return z
    return (
        z
        + (z**3 + z) / (4 * degrees)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * degrees**3)
    )
