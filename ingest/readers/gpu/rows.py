"""Adds one process's planes, lines, kinds and events to a stage."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...stage import Stage
from ..chrome.columns import add_kind, add_stat
from .timeline import NONE, Events, Kind, Process, Timeline

Stats = Mapping[str, object]


class Rows:
    def __init__(
        self,
        stage: Stage,
        host_id: int,
        timeline: Timeline,
        process: Process,
        plane_stats: Callable[[int], Stats],
    ) -> None:
        """`plane_stats` describes a device, or for NONE the host."""
        self._stage, self._host_id, self._plane_stats = stage, host_id, plane_stats
        self._thread_names = {(process.pid, process.pid): "MainThread"} | timeline.thread_names
        self._planes: dict[int, int] = {}
        self._lines: dict[tuple[int, int], int] = {}
        self._plane(NONE)

    def kind(self, like: Kind, name: str, stats: Stats) -> tuple[int, int]:
        """The ids of a line and of a kind of event, in the place of `like`."""
        kind_id = add_kind(self._stage, self._plane(like.device), name, _as_text(stats))
        return self._line(like), kind_id

    def add(self, events: Events, ids: Any, numbers: Mapping[str, Any] = {}) -> None:
        """`ids` has what `kind` gave, for each event. `numbers` says, for the name of a stat,
        which events' numbers are that."""
        count = len(events.kind)
        event_ids = self._stage.reserve("event_id", count) + np.arange(count, dtype=np.int32)
        columns = {
            "event_id": event_ids,
            "line_id": ids[:, 0],
            "kind_id": ids[:, 1],
            "start_ps": events.start,
            "duration_ps": events.end - events.start,
        }
        is_linked = events.link != NONE
        for table, chosen, source in (
            ("_events", is_linked, columns | {"correlation_id": events.link}),
            ("_plain_events", ~is_linked, columns),
        ):
            if chosen.any():
                self._stage.add_columns(table, {key: each[chosen] for key, each in source.items()})
        for name, among in numbers.items():
            if (chosen := among & (events.number != NONE)).any():
                add_stat(self._stage, name, "q", event_ids[chosen], events.number[chosen])

    def _plane(self, device: int) -> int:
        if device not in self._planes:
            self._planes[device] = self._stage.reserve("plane_id")
            name = "/host:CPU" if device == NONE else f"/device:GPU:{device}"
            row = {"plane_id": self._planes[device], "host_id": self._host_id, "name": name}
            self._stage.add_rows("_planes", [{**row, "stats": _as_text(self._plane_stats(device))}])
        return self._planes[device]

    def _line(self, kind: Kind) -> int:
        if (key := (kind.device, kind.lane)) not in self._lines:
            self._lines[key] = self._stage.reserve("line_id")
            if kind.device != NONE:
                name = f"stream {kind.lane}" if kind.lane >= 0 else f"queue {-1 - kind.lane}"
            else:
                name = self._thread_names.get((kind.pid, kind.lane)) or f"thread {kind.lane}"
            row = {"line_id": self._lines[key], "plane_id": self._plane(kind.device)}
            self._stage.add_rows("_lines", [{**row, "name": name, "native_id": abs(kind.lane)}])
        return self._lines[key]


def for_each(keys: Any, ids_of: Callable[[int], tuple[int, int]]) -> Any:
    """`ids_of(key)` for each key, calling it once per distinct key. Keys are small integers."""
    counts = np.bincount(keys)
    table = np.zeros((len(counts), 2), np.int32)
    for key in np.flatnonzero(counts).tolist():
        table[key] = ids_of(key)
    return table[keys]


def _as_text(stats: Stats) -> dict[str, str]:
    return {key: str(value) for key, value in stats.items() if value not in (None, "")}
