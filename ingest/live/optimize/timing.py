"""Times functions in interleaved rounds, and tells a speed-up from noise."""

import random
from collections.abc import Callable, Sequence
from math import comb
from statistics import median
from time import monotonic, perf_counter_ns
from typing import Any

import jax

from .argument_copies import ArgumentCopies

_FEWEST_ROUNDS, _MOST_ROUNDS = 10, 40
_ROUND_NS, _CALLS_PER_ROUND = 1_000_000, 9
# Two compilations of one program can differ steadily by a few percent.
_MARGIN = 1.05
_SIGNIFICANCE = 0.005


def time_interleaved(
    functions: Sequence[Callable[..., Any]], arguments: ArgumentCopies, seconds: float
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
            times[index].append(_time_one_round(functions[index], arguments))
    return times


def is_faster(before: Sequence[float], control: Sequence[float], after: Sequence[float]) -> bool:
    """Whether `after` beats `before` beyond the noise. `control` is `before`, timed again."""
    return has_faster_median(before, control, after) and all(
        _is_steadily_ahead(slow, after) for slow in (before, control)
    )


def has_faster_median(
    before: Sequence[float], control: Sequence[float], after: Sequence[float]
) -> bool:
    return median(before) / median(after) >= _MARGIN + 2 * noise(before, control)


def noise(before: Sequence[float], control: Sequence[float]) -> float:
    """How far a function seems to be from itself, as a fraction."""
    ratio = median(a / b for a, b in zip(before, control, strict=True))
    return max(ratio, 1 / ratio) - 1


def _is_steadily_ahead(slow: Sequence[float], fast: Sequence[float]) -> bool:
    """A sign test, which assumes nothing about the shape of the noise."""
    rounds = len(slow)
    won = sum(a > _MARGIN * b for a, b in zip(slow, fast, strict=True))
    return sum(comb(rounds, n) for n in range(won, rounds + 1)) <= _SIGNIFICANCE * 2.0**rounds


def _time_one_round(function: Callable[..., Any], arguments: ArgumentCopies) -> float:
    """A short call is repeated, as its first time mostly shows what ran before it."""
    times: list[int] = []
    while sum(times) < _ROUND_NS and len(times) < _CALLS_PER_ROUND:
        args = arguments.reused()
        start = perf_counter_ns()
        result = jax.block_until_ready(function(*args))  # type: ignore[no-untyped-call]
        times.append(max(perf_counter_ns() - start, 1))
        del result
    return median(times)
