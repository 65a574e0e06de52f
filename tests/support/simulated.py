"""Seeded series of an unchanged program's times, with several kinds of noise of one size."""

import math
from itertools import accumulate

from opledger.api.analysis import noise, verdict


def gaussian(rng, count):
    return [rng.gauss(0, 1) for _ in range(count)]


def heavy_tails(rng, count):
    """Student's t with 3 degrees of freedom."""
    return [rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2)) for _ in range(count)]


def spikes(rng, count):
    """One run in twenty meets a busy machine."""
    return [
        (rng.gauss(0, 1) + (rng.expovariate(1 / 4) if rng.random() < 0.05 else 0)) / 1.6
        for _ in range(count)
    ]


def drift(rng, count):
    """Half of the variance is the machine's state, which lasts for about ten runs."""
    steps = [rng.gauss(0, 1), *(rng.gauss(0, math.sqrt(1 - 0.9**2)) for _ in range(count - 1))]
    states = accumulate(steps, lambda state, step: 0.9 * state + step)
    return [(state + rng.gauss(0, 1)) / math.sqrt(2) for state in states]


def trend(rng, count):
    """A machine that slows steadily, by the size of the noise in every ten runs."""
    return [rng.gauss(0, 1) + n / 10 for n in range(count)]


KINDS = (gaussian, heavy_tails, spikes, drift, trend)


def times(kind, rng, count, size):
    return [100 * math.exp(size * each) for each in kind(rng, count)]


def measured(earlier, new, *, is_named):
    """A named baseline is the newest of the earlier runs."""
    samples = [noise.Sample(each) for each in earlier]
    if is_named:
        return noise.Times([noise.Sample(new)], samples[-1:], others=[earlier[:-1]])
    return noise.Times([noise.Sample(new)], samples, is_history=True)


def exit_status(earlier, new, *, is_named):
    measures = verdict.Measures("step", measured(earlier, new, is_named=is_named))
    return verdict.decide(measures).exit_status
