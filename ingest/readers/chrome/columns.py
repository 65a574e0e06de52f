"""Turns a trace's times, kinds and numeric args into a stage's rows and columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...stage import Stage
from ..event_columns import MAX_TIME_PS

MAX_TIME_US = MAX_TIME_PS // 10**6
EPOCH_US = range(10**15, 9 * 10**15)  # the years 2001 to 2255


def picoseconds(times_us: Any, lowest_us: int, tick_ps: int = 1) -> tuple[Any, int]:
    """The times in picoseconds, and the number of impossible ones, which become 0."""
    is_good = (times_us >= lowest_us) & (times_us <= MAX_TIME_US)
    ticks = np.rint(np.where(is_good, times_us, 0) * (1e6 / tick_ps)).astype(np.int64)
    return ticks * tick_ps, int((~is_good).sum())


def warn_of_bad_times(stage: Stage, name: str, count: int) -> None:
    if count:
        stage.warn(
            "bad_timestamps",
            f"{name}: {count} times were negative or beyond 13 days, and were read as 0.",
        )


def add_kind(
    stage: Stage,
    plane_id: int,
    name: str,
    stats: Mapping[str, str],
    display_name: str = "",
    name_stats: Mapping[str, str] = {},
) -> int:
    """Returns the kind's id. Equal kinds share one."""
    named = {"plane_id": plane_id, "name": name, "display_name": display_name}
    name_id, is_new = stage.shared_id("name_id", (*named.values(), *name_stats.items()))
    if is_new:
        stage.add_rows("_event_names", [{"name_id": name_id, "stats": name_stats, **named}])
    kind_id, is_new = stage.shared_id("kind_id", (name_id, *stats.items()))
    if is_new:
        stage.add_rows("_event_kinds", [{"kind_id": kind_id, "name_id": name_id, "stats": stats}])
    return kind_id


def add_stat(stage: Stage, name: str, code: str, event_ids: Any, values: Any) -> None:
    stat_id, is_new = stage.shared_id("stat_id", (name, code == "Q"))
    if is_new:
        row = {"stat_id": stat_id, "name": name, "is_unsigned": code == "Q"}
        stage.add_rows("_stat_names", [row])
    column = "real_value" if code == "d" else "int_value"
    values = values if code == "d" else values.view(np.int64)
    stat_ids = np.full(len(values), stat_id, np.int32)
    stage.add_columns("_event_stats", {"event_id": event_ids, "stat_id": stat_ids, column: values})
