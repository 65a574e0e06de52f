"""The verdict as a pure function: its rules, and its rates in seeded simulations."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from opledger.api.analysis import shifts, verdict
from opledger.api.analysis.noise import Sample, Times
from opledger.api.analysis.signals import Figures
from opledger.api.analysis.verdict import Measures, Program, decide
from support import simulated
from support.economy import rounds

TRIALS = rounds(120, 4000)
CHANCE = rounds(0.015, 0)  # what so few trials may add to a rate
EARLIER = (3, 5, 10, 20, 50)


def times(base, new, error=0.0):
    return Times([Sample(new, 10, error=error)], [Sample(base, 10, error=error)])


def program(base, new, share=50, error=0.0):
    return Program(f"{base} to {new}", share, share, times(base, new, error))


SAME, SLOWER, FASTER = program(10, 10), program(10, 20), program(20, 10)
CASES = [
    (Measures("step", times(100, 200), releases_differ=True), 2),
    (Measures("step", times(100, 120), [FASTER]), 1),
    (Measures("repeat", times(100, 80), [SLOWER]), 0),
    (Measures("capture", None, [FASTER, SLOWER]), 1),
    (Measures("capture", times(100, 120), [SAME]), 1),
    (Measures("repeat", None, [SAME, FASTER], steps_differ=True), 2),
    (Measures("capture", None, [program(10, 8, 10), program(10, 15, 90, error=0.3)]), 2),
    (Measures("capture", None, [SAME, FASTER]), 0),
    (Measures("capture", times(100, 80)), 0),
    (Measures("step", times(100, 101), [SLOWER]), 0),
    (Measures("capture", None, [SAME, program(5, 5)]), 0),
    (Measures("capture", None, [SAME]), 0),
]


def test_each_rule_decides_a_case():
    found = [decide(measures) for measures, _ in CASES]
    assert [each.rule for each in found] == list(verdict.RULES)
    assert [each.exit_status for each in found] == [status for _, status in CASES]


def test_the_manual_has_the_same_rules():
    page = (Path(__file__).parents[2] / "docs" / "history.md").read_text("utf-8")
    rows = re.findall(r"^\| \d+ \| (.*?) \| `(.*?)` \|$", page, re.M)
    assert rows == [(rule.when, rule.verdict) for rule in verdict.RULES]


@pytest.mark.parametrize(("new", "status"), [(100, 0), (109, 0), (111, 2), (153, 2), (191, 1)])
def test_a_gate_that_cannot_tell_passes_only_a_small_slowdown(new, status):
    found = decide(Measures("step", times(100, new, error=0.4)))
    assert (found.exit_status, found.verdict == "inconclusive") == (status, status != 1)
    assert (found.remedy is None) == (status == 1)


def test_the_runs_that_are_asked_for_settle_it():
    base, new = Sample(100, 10, host_share=1), Sample(120, 10, host_share=1)
    runs = decide(Measures("step", Times([new], [base]))).time.runs_to_settle
    verdicts = [
        decide(Measures("step", Times([new] * n, [base] * n))).verdict for n in (runs - 1, runs)
    ]
    assert verdicts == ["inconclusive", "slower"]


@pytest.mark.slow
@pytest.mark.parametrize("size", [0.02, 0.05])
@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("kind", simulated.KINDS)
def test_exit_statuses(kind, is_named, size):
    every = []
    for earlier in EARLIER:
        rng, counts = random.Random(earlier), Counter()
        for _ in range(TRIALS):
            *before, new = simulated.times(kind, rng, earlier + 1 + is_named, size)
            for ratio in (1, 1.1, 1.5):
                counts[ratio, simulated.exit_status(before, ratio * new, is_named=is_named)] += 1
        every.append(counts)
        print(
            f"{kind.__name__} {is_named=} {size=} {earlier=}: unchanged exits with 1 in "
            f"{counts[1, 1] / TRIALS:.1%} and with 2 in {counts[1, 2] / TRIALS:.1%}; 10% slower "
            f"fails in {1 - counts[1.1, 0] / TRIALS:.0%}; {counts[1.5, 0]} of 1.5 times pass"
        )
    # A short run has too few trials to look at each length of history by itself.
    for counts in rounds([sum(every, Counter())], every):
        trials = counts.total() / 3
        assert counts[1, 1] / trials <= 0.05 + CHANCE
        if size == 0.02:
            assert counts[1, 2] / trials <= 0.01
            assert counts[1.1, 0] / trials <= 0.35
        # A heavy tail now and then moves one run by a third, which no gate can see through.
        is_heavy = kind in (simulated.heavy_tails, simulated.spikes)
        assert counts[1.5, 0] / trials <= (0.01 if is_heavy else 0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", simulated.KINDS)
def test_programs_add_few_false_alarms(kind):
    """At worst, they vary independently of the step time."""
    rng, alarms = random.Random(0), 0

    def unchanged():
        *before, new = simulated.times(kind, rng, 11, 0.02)
        return simulated.measured(before, new, is_named=False)

    for _ in range(TRIALS):
        programs = [Program(str(n), 20, 20, unchanged()) for n in range(5)]
        alarms += decide(Measures("repeat", unchanged(), programs)).exit_status == 1
    print(f"{kind.__name__}: {alarms / TRIALS:.1%} exit with 1")
    # Spikes that strike each program by itself are the known exception, which the manual states.
    assert alarms / TRIALS <= (0.08 if kind is simulated.spikes else 0.05) + 3 * CHANCE


@pytest.mark.slow
@pytest.mark.parametrize("kind", simulated.KINDS)
@pytest.mark.parametrize(("size", "ratio"), [(0.02, 1.08), (0.02, 1.3), (0.15, 1.6)])
def test_the_true_commit_is_among_a_shifts_candidates(kind, size, ratio):
    rng, counts = random.Random(1), Counter()
    for _ in range(TRIALS):
        at = rng.randint(5, 25)
        values = [
            v * ratio ** (n >= at) for n, v in enumerate(simulated.times(kind, rng, 30, size))
        ]
        for each in shifts.segment(values).boundaries:
            counts["reported"] += 1
            counts["right"] += at in each.span[1:]
            counts["single"] += len(each.span) == 2
            counts["single and wrong"] += len(each.span) == 2 and at != each.first
    print(f"{kind.__name__} {size=} {ratio=}: of {TRIALS}, {dict(counts)}")
    assert counts["right"] / counts["reported"] >= 0.95 - 2 * CHANCE
    assert counts["single and wrong"] <= (0.01 + CHANCE) * TRIALS
    assert counts["right"] >= 0.65 * TRIALS


@pytest.mark.parametrize("seed", range(rounds(4, 200)))
def test_any_series_has_levels_in_order_and_a_verdict(seed):
    rng = random.Random(seed)
    for _ in range(100):
        values, level, size = [], 100, rng.choice([0, 0.02, 0.2])
        for _ in range(rng.randint(1, 40)):
            level = rng.choice([level] * 12 + [0, 50, 100, 130, 900])
            values.append(level * rng.lognormvariate(0, size) * rng.choice([1] * 12 + [0.5, 3]))
        figures = [Figures(v + 1, {"busy time": v * rng.random()}, {"FLOPs": v}) for v in values]
        shape = shifts.segment(values, None, None, lambda at, f=figures: [f[i] for i in at])
        firsts = [each.first for each in shape.boundaries]
        assert firsts == sorted(set(firsts) - shape.outliers)
        assert all(each.first in each.span[1:] for each in shape.boundaries)
        *before, new = (each + 1 for each in [100, *values])
        assert simulated.exit_status(before, new, is_named=seed % 2) in (0, 1, 2)
