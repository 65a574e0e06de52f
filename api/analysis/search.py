"""Decides which commit a bisection measures next, and when it is done. It uses no database.

Every decision is made anew from all the runs so far, so a run that misled is outvoted by later
ones.
"""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise, product
from statistics import median
from typing import NamedTuple

from . import noise, signals
from .noise import Change, Sample
from .signals import Figures, Signal

_RISK = 0.0002  # of blaming an innocent commit, each time that it is tested
_RISK_WITH_WORK = 0.005  # where the work has already singled the commit out
_FEWEST_TURNS, _TURNS_TO_CLEAR, _MOST_TURNS = 2, 3, 10
_MOST_REPEATS = 40
_RECENT = 5
NEARLY_ALL = 0.75  # of a slowdown


class Trial(NamedTuple):
    """One run. `place` counts commits from the good one, which is 0."""

    place: int
    figures: Figures
    sample: Sample


class Suspects(NamedTuple):
    """The slowdown is after the commit at `good`, and at or before that at `bad`."""

    good: int
    bad: int
    change: Change | None = None
    evidence: str = "work"


class NotSlower(NamedTuple):
    change: Change


Move = int | Suspects | NotSlower
"""A number is the place to measure next."""

_Value = Callable[[Figures], float]


def by_work(trials: Sequence[Trial], skipped: Collection[int]) -> int | Suspects:
    """The next move when judging work. Both ends must have a trial, whose time_us is its work."""
    good, bad = _best_split(trials, lambda each: each.time_us)
    untried = _middle(good, bad, skipped)
    return Suspects(good, bad) if untried is None else untried


def by_time(trials: Sequence[Trial], last: int, skipped: Collection[int]) -> Move:
    """The next move when judging time. `trials` are in the order of their capture."""
    for end in (0, last):
        if not _at(trials, end):
            return end
    overall = _overall(trials, last)
    if overall.verdict != "slower":
        runs = min(len(_at(trials, end)) for end in (0, last))
        is_settled = runs >= (_MOST_TURNS if overall.verdict == "inconclusive" else _TURNS_TO_CLEAR)
        return NotSlower(overall) if is_settled else _next_turn(trials, 0, last)

    good, _ = _best_split(trials, lambda each: each.time_us)
    signal = signals.steadiest(*([each.figures for each in side] for side in _sides(trials, good)))
    good, bad = _best_split(trials, signal.value)
    if (untried := _middle(good, bad, skipped)) is not None:
        return untried

    # Only alternating runs of the two commits rule out a change in the machine's state.
    turns = _turns(trials, good, bad)
    if len(turns) >= 2 * _FEWEST_TURNS:
        change = _weigh(turns, good, trials, signal, _RISK_WITH_WORK if signal.is_work else _RISK)
        # The older runs made these commits suspects, so the newer half must confirm it by itself.
        newer = _weigh(turns[: len(turns) // 4 * 2], good, trials, signal, noise.RISK)
        if change.verdict == newer.verdict == "slower":
            return Suspects(good, bad, change, signal.name)
        most_turns = _RECENT if change.verdict == "no change" else _MOST_TURNS
        if len(turns) >= 2 * most_turns:
            return _narrowest(trials, good, bad, signal)
    if len(trials) - len({each.place for each in trials}) >= _MOST_REPEATS:
        return _narrowest(trials, good, bad, signal)
    return _next_turn(trials, good, bad)


def slows_elsewhere(trials: Sequence[Trial], found: Suspects) -> bool:
    """Whether the commits before or after those found are beyond doubt slower too."""
    places = sorted({each.place for each in trials})
    samples = {place: [each.sample for each in _at(trials, place)] for place in places}

    def is_slower(low: int, high: int) -> bool:
        others = [[e.time_us for e in samples[at]] for at in places if at not in (low, high)]
        return noise.weigh_repeats(samples[high], samples[low], others, _RISK).verdict == "slower"

    return is_slower(places[0], found.good) or is_slower(found.bad, places[-1])


def _overall(trials: Sequence[Trial], last: int) -> Change:
    ends = _at(trials, 0), _at(trials, last)
    signal = signals.steadiest(*([each.figures for each in side] for side in ends))
    return _weigh([*ends[0], *ends[1]], 0, [], signal, noise.RISK)


def _at(trials: Sequence[Trial], place: int) -> list[Trial]:
    return [each for each in trials if each.place == place]


def _sides(trials: Sequence[Trial], good: int) -> tuple[list[Trial], list[Trial]]:
    return [e for e in trials if e.place <= good], [e for e in trials if e.place > good]


def _best_split(trials: Sequence[Trial], value: _Value) -> tuple[int, int]:
    """The measured commits on either side of the one step up that fits all the runs best."""
    places = sorted({each.place for each in trials})
    recent = [each for place in places for each in _at(trials, place)[-_RECENT:]]

    def misfit(pair: tuple[int, int]) -> tuple[bool, float]:
        sides = [[math.log(value(e.figures)) for e in side] for side in _sides(recent, pair[0])]
        low, high = centres = [median(side) for side in sides]
        distances = (
            abs(e - centre) for side, centre in zip(sides, centres, strict=True) for e in side
        )
        return high <= low, sum(distances)

    return min(pairwise(places), key=misfit)


def _middle(good: int, bad: int, skipped: Collection[int]) -> int | None:
    untried = [place for place in range(good + 1, bad) if place not in skipped]
    return untried[len(untried) // 2] if untried else None


def _turns(trials: Sequence[Trial], good: int, bad: int) -> list[Trial]:
    """The newest runs of the two commits, for as long back as they alternate."""
    found: list[Trial] = []
    for each in reversed([each for each in trials if each.place in (good, bad)]):
        if found and found[-1].place == each.place:
            break
        found.append(each)
    return found


def _next_turn(trials: Sequence[Trial], good: int, bad: int) -> int:
    return good if _turns(trials, good, bad)[0].place == bad else bad


def _weigh(
    pair: Sequence[Trial], good: int, every: Sequence[Trial], signal: Signal, risk: float
) -> Change:
    """Compares the runs in `pair`, with the noise taken from the other runs. If the signal is work,
    their times are compared, as more work must also take more time."""

    def samples(side: Sequence[Trial]) -> list[Sample]:
        if signal.is_work:
            return [each.sample for each in side]
        return [each.sample._replace(time_us=signal.value(each.figures)) for each in side]

    base, new = map(samples, _sides(pair, good))
    rest = sorted((each for each in every if each not in pair), key=lambda each: each.place)
    others = [[each.time_us for each in samples(side)] for side in _sides(rest, good)]
    return noise.weigh_repeats(new, base, others, risk)


def _narrowest(trials: Sequence[Trial], good: int, bad: int, signal: Signal) -> Move:
    """No one commit could be confirmed. Finds the shortest stretch around these two that holds
    nearly all of the slowdown, once that is beyond doubt."""
    places = sorted({each.place for each in trials})

    def between(low: int, high: int) -> Change:
        pair = [*_at(trials, low), *_at(trials, high)]
        return _weigh(pair, good, trials, signal, _RISK)

    first, last = places[0], places[-1]
    overall = between(first, last)
    if overall.verdict != "slower":
        runs = min(len(_at(trials, end)) for end in (first, last))
        return NotSlower(overall) if runs >= _MOST_TURNS else _next_turn(trials, first, last)
    stretches = product([e for e in places if e <= good], [e for e in places if e >= bad])
    for low, high in sorted(stretches, key=lambda each: each[1] - each[0])[1:]:
        change = between(low, high)
        if change.verdict == "slower" and change.log_ratio >= NEARLY_ALL * overall.log_ratio:
            return Suspects(low, high, change, signal.name)
    return Suspects(first, last, overall, signal.name)
