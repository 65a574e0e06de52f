"""Picks the least noisy signal of a change in step time: the work, or the part of the step that
changed."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, fetch
from .series import Record

_LEAST_SHARE = 0.5  # of the change, which a signal must account for
_BUSY, _IDLE = "busy time", "idle time"

_FIGURES = """\
SELECT run_id, false, part, time_us FROM step_parts WHERE run_id IN ({runs})
UNION ALL
SELECT run_id, true, unnest(['FLOPs', 'bytes']), unnest([sum(per_step_flops), sum(per_step_bytes)])
FROM _device_ops WHERE run_id IN ({runs}) GROUP BY run_id"""


class Figures(NamedTuple):
    """One run's step."""

    time_us: float
    parts_us: Mapping[str, float] = {}
    work: Mapping[str, float] = {}


class Signal(NamedTuple):
    """`value` is an amount of work, or else the step time as if only the part named had varied."""

    name: str
    value: Callable[[Figures], float]
    is_work: bool = False


def read(connection: Connection, records: Sequence[Record]) -> list[Figures]:
    """Of runs with steps."""
    ids = [each["run_id"] for each in records]
    query = Query(_FIGURES.format(runs=", ".join("?" * len(ids))), ids * 2)
    found: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)
    for run_id, is_work, name, value in fetch(connection, query).rows:
        found[run_id, is_work][name] = value or 0
    figures = []
    for each in records:
        time_us, busy_us = each["step_time_us"], each["step_busy_us"]
        parts = found[each["run_id"], False] | {_BUSY: busy_us, _IDLE: time_us - busy_us}
        figures.append(Figures(time_us, parts, found[each["run_id"], True]))
    return figures


def steadiest(before: Sequence[Figures], after: Sequence[Figures]) -> Signal:
    def medians(value: Callable[[Figures], float]) -> tuple[float, float]:
        return median(map(value, before)), median(map(value, after))

    def separation(signal: Signal) -> float:
        """The change divided by the scatter. 1% of the step is added to the scatter, as a floor."""
        low, high = medians(signal.value)
        distances = [abs(signal.value(each) - low) for each in before]
        distances += [abs(signal.value(each) - high) for each in after]
        return abs(high - low) / (sum(distances) / len(distances) + low / 100)

    whole = Signal("step time", lambda each: each.time_us)
    was, now = medians(whole.value)
    every = [*before, *after]
    moved = {}
    for name in sorted({name for each in every for name in each.parts_us}):
        signal = _part(name, every)
        low, high = medians(signal.value)
        if low > 0 and was != now and (high - low) / (now - was) >= _LEAST_SHARE:
            moved[name] = signal

    busy = medians(lambda each: each.parts_us.get(_BUSY, 0))
    if _BUSY in moved and all(busy):
        for name in sorted({name for each in every for name in each.work}):
            signal = _work(name)
            low, high = medians(signal.value)
            is_known = all(map(signal.value, every))
            if is_known and math.log(high / low) / math.log(busy[1] / busy[0]) >= _LEAST_SHARE:
                return signal
    return max([whole, *moved.values()], key=separation)


def _part(name: str, every: Sequence[Figures]) -> Signal:
    rest_us = max(median(each.time_us - each.parts_us.get(name, 0) for each in every), 1e-3)
    return Signal(name, lambda each: rest_us + each.parts_us.get(name, 0))


def _work(name: str) -> Signal:
    return Signal(name, lambda each: each.work.get(name, 0), is_work=True)
