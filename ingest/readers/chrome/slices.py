"""Collects a Chrome trace's records as compact columns. Their meaning is settled afterwards,
because the records that name processes and threads may come last."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from ....sql.engine.errors import CaptureError
from ..event_columns import KIND_STATS
from .json_stream import MAX_NESTING, TOO_DEEP

# Args that the models read as text, even where they look like numbers.
_TEXT_ARGS = KIND_STATS | {
    *("_ipl_stage_id", "_src", "hlo_category", "hlo_module", "hlo_op", "long_name", "name"),
    *("bytes_accessed", "flops", "model_flops", "raw_bytes_accessed", "symbol_id", "tf_op"),
    *("kernel_details", "memory_access_breakdown", "shape_with_layout", "source", "source_stack"),
    "annotation",
}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,19})(\.\d+(?:e[-+]?\d+)?)?", re.ASCII)
_WHOLE_NUMBER = r"-?(?:0|[1-9][0-9]{0,17})"
_THREAD_AND_NAME = itemgetter("pid", "tid", "name")
# Flow arrows, and records without a phase such as the closing {}, hold no time.
_TIMELESS = (None, "s", "t", "f")

MALFORMED = (AttributeError, KeyError, OverflowError, TypeError, ValueError)

Record = dict[str, Any]


def not_an_event(number: int) -> CaptureError:
    return CaptureError(
        f"is damaged: record {number:,} is not a trace event. It must be an object, with numbers "
        "for ts and dur and an object for args"
    )


class _ArgLayout(NamedTuple):
    """How to take apart the args of slices that have the same arg names."""

    numeric: list[str]
    texts: Callable[[Record], tuple[Any, ...]]
    numbers: Callable[[Record], tuple[Any, ...]]
    columns: "list[tuple[array[int], array[Any]]]"
    are_whole: Callable[[str], object]
    kinds: dict[tuple[Any, ...], int]
    waiting_rows: list[int]
    waiting_texts: list[str]


def _getter(names: list[str]) -> Callable[[Record], tuple[Any, ...]]:
    if len(names) > 1:
        return itemgetter(*names)
    return (lambda args: (args[names[0]],)) if names else (lambda _: ())


class Slices:
    def __init__(self) -> None:
        self.process_names: dict[str, str] = {}
        self.thread_names: dict[tuple[str, str], str] = {}
        self.kinds: dict[tuple[Any, ...], int] = {}
        """Keyed by pid, tid, name and then each (key, value) of the text args."""
        self.kind = array("i")
        self.start_us = array("d")
        self.duration_us = array("d")
        self.numbers: dict[tuple[str, str], tuple[array[int], array[Any]]] = {}
        """For an arg and its array type code: the slices that have it, and its values."""
        self.record_count = 0
        self.unmatched = 0
        self.skipped: Counter[str] = Counter()
        self._open: dict[tuple[str, str], list[Record]] = defaultdict(list)
        self._last_us = float("-inf")
        self._layouts: dict[tuple[str, ...], _ArgLayout] = {}
        self._waiting: list[_ArgLayout] = []

    def add(self, records: list[Any]) -> None:
        for record in records:
            self.record_count += 1
            try:
                if record.get("ph") == "X":
                    self._add_slice(record, float(record.get("dur") or 0))
                else:
                    self._add_other(record)
            except MALFORMED as error:
                raise not_an_event(self.record_count) from error
        self._convert_waiting()

    def close(self) -> None:
        """Ends the slices that are still open at the last time seen."""
        if begun := [record for stack in self._open.values() for record in stack]:
            ends = map(float.__add__, self.start_us, self.duration_us)
            last_us = max(self._last_us, max(ends, default=self._last_us))
            self.unmatched += len(begun)
            for record in begun:
                self._add_slice(record, last_us - record["ts"])
            self._convert_waiting()

    def _add_other(self, record: Record) -> None:
        phase = record.get("ph")
        thread = (as_text(record.get("pid", 0)), as_text(record.get("tid", 0)))
        if phase == "M":
            name = as_text((record.get("args") or {}).get("name", ""))
            if record.get("name") == "process_name":
                self.process_names[thread[0]] = name
            elif record.get("name") == "thread_name":
                self.thread_names[thread] = name
        elif phase in ("B", "E"):
            time_us, args = float(record["ts"]), {**(record.get("args") or {})}
            self._last_us = max(self._last_us, time_us)
            if phase == "B":
                self._open[thread].append(record | {"ts": time_us, "args": args})
            elif self._open[thread]:
                begun = self._open[thread].pop()
                begun["args"] |= args
                self._add_slice(begun, time_us - begun["ts"])
            else:
                self.unmatched += 1
        elif phase in ("i", "I"):
            self._add_slice(record, 0)
        elif phase not in _TIMELESS:
            self.skipped[as_text(phase)[:8]] += 1

    def _add_slice(self, record: Record, duration_us: float) -> None:
        args = record.get("args") or {}
        # The shortcut for a slice like an earlier one: the same text, and other whole numbers.
        layout = self._layouts.get(tuple(args))
        if layout is None or not self._add_like(layout, record, args):
            self._add_anew(record, args)
        self.start_us.append(float(record["ts"]))
        self.duration_us.append(duration_us)

    def _add_like(self, layout: "_ArgLayout", record: Record, args: Record) -> bool:
        try:
            kind = layout.kinds[_THREAD_AND_NAME(record), layout.texts(args)]
            texts = layout.numbers(args)
            if texts and not layout.are_whole(",".join(texts)):
                return False
        except (KeyError, TypeError):
            return False
        if not layout.waiting_rows:
            self._waiting.append(layout)
        layout.waiting_rows.append(len(self.kind))
        layout.waiting_texts.extend(texts)
        self.kind.append(kind)
        return True

    def _convert_waiting(self) -> None:
        """A column at a time, which is quicker than a slice at a time."""
        while self._waiting:
            layout = self._waiting.pop()
            for place, (rows, column) in enumerate(layout.columns):
                rows.fromlist(layout.waiting_rows)
                column.fromlist(list(map(int, layout.waiting_texts[place :: len(layout.columns)])))
            layout.waiting_rows.clear()
            layout.waiting_texts.clear()

    def _add_anew(self, record: Record, args: Record) -> None:
        key = [record.get("pid", 0), record.get("tid", 0), record.get("name", "")]
        numeric = []
        for item in args.items():
            if item[0] in _TEXT_ARGS or not self._add_number(*item):
                key.append(item)
            else:
                numeric.append(item[0])
        if "step_num" in args:
            key.append(("_r", "1"))  # the mark of a step, which the JSON leaves out
        try:
            kind = self.kinds.setdefault(tuple(key), len(self.kinds))
        except TypeError:  # it holds a list or an object
            flat = (*map(as_text, key[:3]), *((name, as_text(value)) for name, value in key[3:]))
            kind = self.kinds.setdefault(flat, len(self.kinds))
        else:
            self._remember(tuple(key[:3]), args, numeric, kind)
        self.kind.append(kind)

    def _remember(
        self, place: tuple[Any, ...], args: Record, numeric: list[str], kind: int
    ) -> None:
        layout = self._layouts.get(tuple(args))
        if layout is None and all((name, "q") in self.numbers for name in numeric):
            columns = [self.numbers[name, "q"] for name in numeric]
            texts = _getter([name for name in args if name not in numeric])
            are_whole = re.compile(",".join([_WHOLE_NUMBER] * len(numeric))).fullmatch
            layout = self._layouts[tuple(args)] = _ArgLayout(
                numeric, texts, _getter(numeric), columns, are_whole, {}, [], []
            )
        if layout is not None and layout.numeric == numeric:
            layout.kinds[place, layout.texts(args)] = kind

    def _add_number(self, name: str, value: Any) -> bool:
        if type(value) is str and (number := _NUMBER.fullmatch(value)):
            value = float(value) if number[1] else int(value)
        if type(value) is int and -(1 << 63) <= value < 1 << 64:
            code = "q" if value < 1 << 63 else "Q"
        elif type(value) is float:
            code = "d"
        else:
            return False
        if (column := self.numbers.get((name, code))) is None:
            column = self.numbers[name, code] = (array("i"), array(code))
        column[0].append(len(self.kind))
        column[1].append(value)
        return True


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return json.dumps(value, ensure_ascii=False)
        level = [x for each in nested for x in (each.values() if isinstance(each, dict) else each)]
    raise CaptureError(TOO_DEEP)
