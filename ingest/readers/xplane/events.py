"""Decodes one plane's events into the stage, in bounded batches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....sql.engine.errors import CaptureError
from ...stage import Stage
from ..event_columns import KIND_STATS, MAX_TIME_PS, STAT_COLUMNS
from . import decoding
from .names import Names
from .native import runner
from .stats import stat_maps
from .wire import Bytes, Ints, Messages, is_done, new_state

_BATCH_EVENTS = 1 << 18
_ROLES = {name: decoding.FIRST_STAT_COLUMN + n for n, name in enumerate(STAT_COLUMNS)}
_OPTIONAL_COLUMNS = {"occurrences": decoding.OCCURRENCES} | {
    column: _ROLES[name] for name, column in STAT_COLUMNS.items()
}


@dataclass(frozen=True)
class Lines:
    spans: Ints
    ids: NDArray[np.int32]
    start_ps: Ints


class EventDecoder:
    def __init__(
        self,
        stage: Stage,
        data: Bytes,
        lines: Lines,
        stat_names: dict[int, str],
        names: Names,
    ) -> None:
        self._stage = stage
        self._data = data
        self._lines = lines
        self._stat_names = stat_names
        self._names = names
        self._stat_ids = sorted(stat_names)
        size = int((lines.spans[:, 1] - lines.spans[:, 0]).sum())
        capacity = min(_BATCH_EVENTS, size // 2 + 1)
        self._state = new_state(len(lines.spans), capacity)
        self._state[decoding.STAT_COUNT] = len(stat_names)
        self._state[decoding.NUMBER_CAPACITY] = capacity
        self._out = np.empty((decoding.FIRST_STAT_COLUMN + len(_ROLES), capacity), np.int64)
        self._numbers = np.empty((capacity, decoding.NUMBER_COLUMNS), np.int64)
        most_kinds = min(decoding.MAX_KINDS, capacity)
        self._state[decoding.SLOTS] = slots = 1 << most_kinds.bit_length()
        self._kinds = np.zeros(slots + most_kinds + 1, np.int64)
        self._arena = np.empty(size + 1, np.uint8)
        self._kind_ids = np.zeros(0, np.int32)
        self.bad_times = 0

    def decode(self, on_batch: Callable[[int], None]) -> None:
        """`on_batch` hears how far the file is read."""
        roles = [_role(self._stat_names[stat_id]) for stat_id in self._stat_ids]
        stats = np.array([*self._stat_ids, *roles, 0], np.int64)
        spans = np.ascontiguousarray(self._lines.spans)
        state = self._state
        done = False
        while not done:
            code = runner.call(
                "decode_events",
                *(self._data, state, spans, self._out),
                *(stats, self._numbers, self._kinds, self._arena),
            )
            done = is_done(code, state)
            if state[decoding.ROWS]:
                self._store_new_kinds()
                self._store_events()
            elif not done:
                raise CaptureError(f"has an event with over {_BATCH_EVENTS:,} stats")
            if state[decoding.KINDS] == decoding.MAX_KINDS:
                self._kind_ids = self._kind_ids[:0]
                self._kinds[:] = 0  # starting afresh keeps the table's size fixed
                state[[decoding.KINDS, decoding.ARENA_USED]] = 0
            on_batch(int(spans[-1, 1] if done else state[decoding.POSITION]))

    def _store_events(self) -> None:
        count = int(self._state[decoding.ROWS])
        out = self._out[:, :count]
        first_id = self._stage.reserve("event_id", count)
        self._zero_bad_times(out[decoding.OFFSET], -MAX_TIME_PS)
        self._zero_bad_times(out[decoding.DURATION], 0)
        is_plain = out[decoding.PRESENT] == 0
        for table, rows in (("_plain_events", is_plain), ("_events", ~is_plain)):
            if rows.any():
                self._stage.add_columns(table, self._columns(np.flatnonzero(rows), first_id))
        if self._state[decoding.NUMBERS]:
            self._store_numbers(first_id)

    def _columns(self, rows: Ints, first_id: int) -> dict[str, Any]:
        lines = self._out[decoding.LINE].take(rows)
        columns: dict[str, Any] = {
            "event_id": (rows + first_id).astype(np.int32),
            "line_id": self._lines.ids.take(lines),
            "kind_id": self._kind_ids.take(self._out[decoding.KIND].take(rows)),
            "start_ps": self._out[decoding.OFFSET].take(rows) + self._lines.start_ps.take(lines),
            "duration_ps": self._out[decoding.DURATION].take(rows),
        }
        present = self._out[decoding.PRESENT].take(rows)
        any_present = int(np.bitwise_or.reduce(present))
        for name, column in _OPTIONAL_COLUMNS.items():
            if any_present >> column & 1:
                values, absent = self._out[column].take(rows), present & (1 << column) == 0
                if name.endswith("_ps"):
                    values[absent] = 0
                    self._zero_bad_times(values, 0)
                columns[name] = np.ma.MaskedArray(values, absent)
        return columns

    def _zero_bad_times(self, times: Ints, lowest: int) -> None:
        if times.min() < lowest or times.max() > MAX_TIME_PS:
            bad = (times < lowest) | (times > MAX_TIME_PS)
            self.bad_times += int(bad.sum())
            times[bad] = 0

    def _store_numbers(self, first_event_id: int) -> None:
        event, stat, value_field, bits = self._numbers[: self._state[decoding.NUMBERS]].T.copy()
        variant = 2 * stat + (value_field == decoding.UINT64)
        stat_ids = np.zeros(2 * len(self._stat_ids), np.int32)
        new_names = []
        for index in np.flatnonzero(np.bincount(variant)).tolist():
            name, is_unsigned = self._stat_names[self._stat_ids[index // 2]], bool(index % 2)
            stat_id, is_new = self._stage.shared_id("stat_id", (name, is_unsigned))
            stat_ids[index] = stat_id
            if is_new:
                new_names.append({"stat_id": stat_id, "name": name, "is_unsigned": is_unsigned})
        self._stage.add_rows("_stat_names", new_names)
        is_real = value_field == decoding.DOUBLE
        self._stage.add_columns(
            "_event_stats",
            {
                "event_id": (event + first_event_id).astype(np.int32),
                "stat_id": stat_ids[variant],
                "int_value": np.ma.MaskedArray(bits, is_real),
                "real_value": np.ma.MaskedArray(bits.view(np.float64), ~is_real),
            },
        )

    def _store_new_kinds(self) -> None:
        known, count = len(self._kind_ids), int(self._state[decoding.KINDS])
        bounds = self._kinds[self._state[decoding.SLOTS] :][known : count + 1]
        kinds = Messages.scan(self._arena, np.column_stack([bounds[:-1], bounds[1:]]))
        stats = stat_maps(kinds, 4, self._stat_names).tolist()
        name_ids, shared = self._names.ids(kinds.integers(1).tolist()), self._names.shared
        contents = [
            None if name_id not in shared else (name_id, *own.items()) if own else name_id
            for name_id, own in zip(name_ids, stats, strict=True)
        ]
        ids, new = self._stage.shared_ids("kind_id", contents)
        columns: dict[str, list[Any]] = {"kind_id": ids, "name_id": name_ids, "stats": stats}
        self._stage.add_lists(
            "_event_kinds", {name: [each[place] for place in new] for name, each in columns.items()}
        )
        self._kind_ids = np.concatenate([self._kind_ids, np.array(ids, np.int32)])


def _role(stat_name: str) -> int:
    return _ROLES.get(
        stat_name, decoding.PART_OF_KIND if stat_name in KIND_STATS else decoding.LISTED
    )
