"""A bisection's decisions, on simulated machines."""

import math
import random
from collections import Counter

import pytest

from opledger.api.analysis import search
from opledger.api.analysis.noise import Sample
from opledger.api.analysis.search import NotSlower, Suspects, Trial
from opledger.api.analysis.signals import Figures
from support import simulated
from support.economy import rounds

LAST = 31
TRIALS = rounds(20, 500)


def bisect(figures_at, *, broken=(), trials=()):
    trials, skipped = list(trials), set()
    while isinstance(move := search.by_time(trials, LAST, skipped), int):
        if move in broken:
            skipped.add(move)
        else:
            figures = figures_at(move, len(trials))
            trials.append(
                Trial(move, figures, Sample(figures.time_us, 10, 0, 0, 1, str(len(trials))))
            )
    return move, len(trials)


def noisy(kind, rng, size, time_at):
    machine = simulated.times(kind, rng, 200, size)
    return lambda place, number: Figures(time_at(place) * machine[number])


@pytest.mark.parametrize("kind", simulated.KINDS[:4])
@pytest.mark.parametrize(("size", "ratio"), [(0.02, 1.1), (0.1, 1.5), (0.2, 2), (0.2, 1.5)])
def test_by_the_step_time_alone_a_wrong_commit_is_hardly_ever_named(kind, size, ratio):
    rng, outcomes, runs = random.Random(0), Counter(), 0
    for _ in range(TRIALS):
        culprit = rng.randint(1, LAST)
        found, count = bisect(noisy(kind, rng, size, lambda at, c=culprit: ratio ** (at >= c)))
        runs += count
        if isinstance(found, NotSlower):
            outcomes["not slower"] += 1
        else:
            is_one, is_inside = found.bad == found.good + 1, found.good < culprit <= found.bad
            outcomes["wrong" if not is_inside else "right" if is_one else "range"] += 1
    print(f"{kind.__name__} {size=} {ratio=}: {dict(outcomes)}, {runs / TRIALS:.0f} runs")
    assert outcomes["wrong"] <= math.ceil(0.005 * TRIALS)
    assert (
        outcomes["right"] >= (0.6 if math.log(ratio) < 3 * size else 0.9) * rounds(0.8, 1) * TRIALS
    )


@pytest.mark.parametrize("kind", simulated.KINDS[:4])
def test_without_a_slowdown_no_commit_is_named(kind):
    rng = random.Random(1)
    ends = [bisect(noisy(kind, rng, 0.15, lambda _: 1))[0] for _ in range(TRIALS)]
    named = [each for each in ends if isinstance(each, Suspects) and each.bad == each.good + 1]
    ranges = [each for each in ends if isinstance(each, Suspects)]
    print(f"{kind.__name__}: {len(named)} commits and {len(ranges)} ranges of {TRIALS}")
    assert len(named) <= math.ceil(0.005 * TRIALS)


def exact(time_at):
    return lambda place, _: Figures(time_at(place))


def test_commits_that_fail_are_passed_over_or_else_are_candidates():
    jump = exact(lambda at: 2 if at >= 20 else 1)
    assert bisect(jump, broken={16, 17, 24})[0][:2] == (19, 20)
    assert bisect(jump, broken={18, 19})[0][:2] == (17, 20)


def test_of_two_slowdowns_the_larger_is_named():
    assert bisect(exact(lambda at: 1.2 ** (at >= 5) * 2 ** (at >= 25)))[0][:2] == (24, 25)
    assert bisect(exact(lambda at: 2 ** (at >= 5) * 1.2 ** (at >= 25)))[0][:2] == (4, 5)


@pytest.mark.parametrize(("other", "is_said"), [(1.2, False), (1.8, True)])
def test_another_slowdown_is_claimed_only_beyond_the_noise(other, is_said):
    times = [(0, 1), (31, 2 * other), *[(15, 1), (16, 2)] * 2]
    trials = [Trial(at, Figures(t), Sample(t, 10, host_share=1)) for at, t in times]
    assert search.slows_elsewhere(trials, Suspects(15, 16)) == is_said


def test_a_creep_is_a_range():
    found, _ = bisect(noisy(simulated.gaussian, random.Random(0), 0.03, lambda at: 1.015**at))
    assert found.bad - found.good > 10


def test_runs_from_a_day_when_the_machine_was_slow_blame_no_commit():
    stale = [
        Trial(at, Figures(time), Sample(time, 10))
        for at, time in ((7, 1), (8, 2))
        for _ in range(4)
    ]
    assert bisect(exact(lambda at: 2 if at >= 20 else 1), trials=stale)[0][:2] == (19, 20)


def test_the_part_that_moved_shows_through_noise_in_the_rest():
    rng = random.Random(2)

    def figures(place, _):
        busy, loader = 100 * math.exp(rng.gauss(0, 0.25)), 45 * (place >= 11) + rng.random()
        return Figures(busy + loader, {"busy time": busy, "idle: annotation": loader})

    ends = [bisect(figures)[0] for _ in range(20)]
    assert {(*each[:2], each.evidence) for each in ends} == {(10, 11, "idle: annotation")}
