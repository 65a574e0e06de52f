"""Whether one time differs from its baseline by more than chance. It uses no database.

Everything works on logarithms, since timing noise is proportional. docs/history.md has the method.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import NamedTuple

from . import levels
from .levels import BASELINE_RUNS, LARGE_CHANGE, LASTING_RUNS, LEAST_NOISE, MOST_NOISE, TAIL_DEGREES

RISK = 0.015  # of calling a time slower that is not
ASSUMED_NOISE = 0.02
HOST_DRIFT = 0.10
ENOUGH_DEGREES = 9  # with this many degrees of freedom, no noise is assumed

_TWICE = math.log(1.9)
_MOST_REPEATS = 20


class Sample(NamedTuple):
    """One run's time, as in the view _measures. A time alone is a sample with no scatter."""

    time_us: float
    steps: int = 1
    spread: float = 0.0
    error: float = 0.0
    host_share: float = 0.0
    run_id: str = ""


@dataclass(frozen=True)
class Times:
    """One time on both sides. `new` is the run, and then the other runs of its commit.

    `base` is the same for a named baseline, or else a history, oldest first. `others` are series
    of like runs, from which the noise is learnt. `shared_change` is the log ratio by which nearly
    all ops changed alike, as they do when the machine is busy.
    """

    new: Sequence[Sample]
    base: Sequence[Sample]
    is_history: bool = False
    others: Sequence[Sequence[float]] = ()
    shared_change: float = 0.0


@dataclass(frozen=True)
class Change:
    """`noise_pct` is the slowdown that chance could explain. `runs_to_settle` is how many runs of
    each side would tell an inconclusive change from it, or None if no sensible number would."""

    verdict: str
    base: list[Sample]
    new: list[Sample]
    noise_pct: float
    is_noise_assumed: bool
    runs_to_settle: int | None

    @property
    def base_us(self) -> float:
        return _mean(self.base)

    @property
    def new_us(self) -> float:
        return _mean(self.new)

    @property
    def log_ratio(self) -> float:
        return math.log(self.new_us / self.base_us)

    @property
    def change_pct(self) -> float:
        return 100 * math.expm1(self.log_ratio)

    @property
    def is_clear(self) -> bool:
        return self.verdict in ("slower", "faster")


class _Scatter(NamedTuple):
    """How runs of the same work differ. `usual` leaves out the outliers, and `tail` is how
    much slower than their level the slowest few were."""

    usual: float
    whole: float
    tail: float
    degrees: int
    has_heavy_tail: bool = False

    @property
    def assumed_share(self) -> float:
        return max(1 - self.degrees / ENOUGH_DEGREES, 0)


def weigh(times: Times, risk: float = RISK) -> Change:
    series = [levels.analyse(each) for each in times.others if len(each) >= LASTING_RUNS]
    if times.is_history:
        history = levels.analyse([each.time_us for each in times.base])
        base = [times.base[i] for i in history.levels[-1].members[-BASELINE_RUNS:]]
        series = series or [history]
    else:  # a series noisier than MOST_NOISE mixes variants of the model
        base = list(times.base)
        series = [each for each in series if each.noise <= MOST_NOISE]

    between_runs = _scatter(series, [], risk)
    new = _repeats(times.new, between_runs, risk)
    base = base if times.is_history else _repeats(base, between_runs, risk)
    scatter = _scatter(series, [new] if times.is_history else [new, base], risk)

    # Twice the time is a change, unless the baseline's own runs differ by as much.
    measured = _measured_margin(len(new), len(base), scatter, risk) if times.is_history else 0
    return _change(new, base, scatter, risk, times.shared_change, most=max(_TWICE, measured))


def weigh_repeats(
    new: list[Sample], base: list[Sample], others: Sequence[Sequence[float]], risk: float
) -> Change:
    """As `weigh`, for runs of one script on one machine. Only noise separates the times within a
    side, or within one of `others`, so no run is dropped as an outlier."""
    groups = [*others, *([each.time_us for each in side] for side in (new, base))]
    errors = [e for each in groups for e in levels.prediction_errors(levels.logarithms(each))]
    size = levels.root_mean_square(errors)
    return _change(new, base, _Scatter(size, size, 0, len(errors)), risk)


def _change(
    new: list[Sample],
    base: list[Sample],
    scatter: _Scatter,
    risk: float,
    shared_change: float = 0,
    most: float = math.inf,
) -> Change:
    change = math.log(_mean(new) / _mean(base))
    usual, widest = _margins(new, base, scatter, risk)
    if shared_change * change > 0:
        widest += scatter.assumed_share * abs(shared_change)
    widest = min(max(widest, _measured_margin(len(new), len(base), scatter, risk)), most)

    if abs(change) > widest:
        verdict = "slower" if change > 0 else "faster"
    elif abs(change) <= min(usual, LARGE_CHANGE) and usual <= MOST_NOISE:
        verdict, widest = "no change", usual
    else:
        verdict = "inconclusive"
    settled_by = _runs_to_settle(new, base, scatter, risk) if verdict == "inconclusive" else None
    is_assumed = scatter.assumed_share * ASSUMED_NOISE > scatter.usual
    return Change(verdict, base, new, 100 * math.expm1(widest), is_assumed, settled_by)


def _mean(samples: Sequence[Sample]) -> float:
    return fmean(each.time_us for each in samples)


def _repeats(samples: Sequence[Sample], scatter: _Scatter, risk: float) -> list[Sample]:
    """The samples near the first. One far from it must differ in more than the commit."""
    own = samples[0]
    limit = 2 * max(*_margins([own], [own], scatter, risk), _measured_margin(1, 1, scatter, risk))
    return [each for each in samples if abs(math.log(each.time_us / own.time_us)) <= limit]


def _scatter(
    series: Sequence[levels.LevelFit], repeats: Sequence[Sequence[Sample]], risk: float
) -> _Scatter:
    usual = [each for one in series for each in one.errors]
    odd = [each for one in series for each in one.outlier_errors if abs(each) <= MOST_NOISE]
    for samples in repeats:
        usual += levels.prediction_errors([math.log(each.time_us) for each in samples])
    every = sorted(usual + odd, reverse=True)
    return _Scatter(
        usual=levels.root_mean_square(usual),
        whole=levels.root_mean_square(every),
        tail=every[int(risk * len(every))] if odd else 0,
        degrees=len(every),
        # Far out in the tail, no history is long enough to show that the noise is Gaussian.
        has_heavy_tail=risk < RISK,
    )


def _margins(
    new: Sequence[Sample], base: Sequence[Sample], scatter: _Scatter, risk: float
) -> tuple[float, float]:
    """Two margins: one from the usual noise, and one that also allows for the host's speed
    drifting."""
    least = max(scatter.usual, scatter.assumed_share * ASSUMED_NOISE, LEAST_NOISE)
    usual = widest = 0.0
    for side in (new, base):
        error = max(least, fmean(_error(each, risk) for each in side))
        # A host whose speed swings within a capture swings between captures too.
        drift = fmean(each.host_share * max(HOST_DRIFT, each.spread / 2) for each in side)
        usual += error**2 / len(side)
        widest += max(error, scatter.assumed_share * drift) ** 2 / len(side)
    return student(None, risk) * math.sqrt(usual), student(None, risk) * math.sqrt(widest)


def _measured_margin(new_runs: int, base_runs: int, scatter: _Scatter, risk: float) -> float:
    """Student's prediction bound, which holds whatever the size of the noise."""
    degrees = min(scatter.degrees, TAIL_DEGREES) if scatter.has_heavy_tail else scatter.degrees
    deviations = student(max(degrees, 3), risk) * math.sqrt(1 / new_runs + 1 / base_runs)
    return max(deviations * scatter.whole, scatter.tail / math.sqrt(new_runs))


def _error(sample: Sample, risk: float) -> float:
    """The fewer the steps, the less their own scatter can be trusted."""
    return sample.error * student(sample.steps - 1 or None, risk) / student(None, risk)


def _runs_to_settle(
    new: Sequence[Sample], base: Sequence[Sample], scatter: _Scatter, risk: float
) -> int | None:
    change = abs(math.log(_mean(new) / _mean(base)))
    for runs in range(len(new) + 1, _MOST_REPEATS + 1):
        sides = [[*side, *[side[0]] * (runs - len(side))] for side in (new, base)]
        added = sum(map(len, sides)) - len(new) - len(base)
        learnt = scatter._replace(degrees=scatter.degrees + added)
        margins = _margins(sides[0], sides[1], learnt, risk)
        if change > max(*margins, _measured_margin(runs, len(sides[1]), learnt, risk)):
            return runs
    return None


def student(degrees: int | None, risk: float) -> float:
    """Student's t quantile: exact for 1 and 2 degrees, and then by its Cornish-Fisher expansion."""
    z = NormalDist().inv_cdf(1 - risk)
    if degrees is None:
        return z
    if degrees == 1:
        return 1 / math.tan(math.pi * risk)
    if degrees == 2:
        return (1 - 2 * risk) / math.sqrt(2 * risk * (1 - risk))
    return (
        z
        + (z**3 + z) / (4 * degrees)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * degrees**3)
    )
