"""Times functions in turns, and tells a win from noise."""

import random
from collections.abc import Callable, Sequence
from math import comb
from statistics import median
from time import monotonic, perf_counter_ns
from typing import Any

import jax

from .stand_ins import StandIns

_FEWEST_ROUNDS, _MOST_ROUNDS = 10, 40
_TURN_NS, _CALLS_PER_TURN = 1_000_000, 9
# Two compilations of one program can differ steadily by a few percent.
_MARGIN = 1.05
_CHANCE = 0.005


def race(
    functions: Sequence[Callable[..., Any]], stand_ins: StandIns, seconds: float
) -> list[list[float]]:
    """Each function's nanoseconds per round. The order is shuffled, so load falls on all alike."""
    times: list[list[float]] = [[] for _ in functions]
    order = list(range(len(functions)))
    shuffle = random.Random().shuffle  # not the caller's generator
    end = monotonic() + seconds
    for done in range(_MOST_ROUNDS):
        if done >= _FEWEST_ROUNDS and monotonic() > end:
            break
        shuffle(order)
        for index in order:
            times[index].append(_turn(functions[index], stand_ins))
    return times


def wins(before: Sequence[float], control: Sequence[float], after: Sequence[float]) -> bool:
    """Whether `after` beats `before` beyond the noise. `control` is `before`, timed again."""
    return leads(before, control, after) and all(
        _is_steadily_ahead(slow, after) for slow in (before, control)
    )


def leads(before: Sequence[float], control: Sequence[float], after: Sequence[float]) -> bool:
    return median(before) / median(after) >= _MARGIN + 2 * noise(before, control)


def noise(before: Sequence[float], control: Sequence[float]) -> float:
    """How far a function seems to be from itself, as a fraction."""
    ratio = median(a / b for a, b in zip(before, control, strict=True))
    return max(ratio, 1 / ratio) - 1


def _is_steadily_ahead(slow: Sequence[float], fast: Sequence[float]) -> bool:
    """A sign test, which assumes nothing about the shape of the noise."""
    rounds = len(slow)
    won = sum(a > _MARGIN * b for a, b in zip(slow, fast, strict=True))
    return sum(comb(rounds, n) for n in range(won, rounds + 1)) <= _CHANCE * 2.0**rounds


def _turn(function: Callable[..., Any], stand_ins: StandIns) -> float:
    """A short call is repeated, as its first time mostly shows what ran before it."""
    times: list[int] = []
    while sum(times) < _TURN_NS and len(times) < _CALLS_PER_TURN:
        args = stand_ins.reused()
        start = perf_counter_ns()
        result = jax.block_until_ready(function(*args))  # type: ignore[no-untyped-call]
        times.append(max(perf_counter_ns() - start, 1))
        del result
    return median(times)
