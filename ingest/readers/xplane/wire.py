"""Reads many protobuf messages of one type at a time, as columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...columns import Lists, Texts, offsets_of
from . import decoding
from .native import runner

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

_FIELDS_PER_CALL = 1 << 15
_CAUSES = {
    decoding.BAD_VARINT: "a number is cut off or too long",
    decoding.BAD_TAG: "a field has an impossible tag",
    decoding.OVERRUN: "a field runs past the end of its message",
}


class WireError(Exception):
    def __init__(self, code: int, position: int) -> None:
        super().__init__(_CAUSES[code])
        self.code = code
        self.position = position


def new_state(span_count: int, capacity: int) -> Ints:
    state = np.zeros(decoding.STATE_SIZE, np.int64)
    state[decoding.SPAN_COUNT], state[decoding.CAPACITY] = span_count, capacity
    state[decoding.POSITION] = -1
    return state


def is_done(code: int, state: Ints) -> bool:
    if code > decoding.FULL:
        raise WireError(code, int(state[decoding.POSITION]))
    return code == decoding.DONE


class Messages:
    """The top-level fields of `count` messages: one row each, in file order."""

    def __init__(self, data: Bytes, count: int, fields: Ints) -> None:
        self.data = data
        self.count = count
        self._fields = fields
        self._tags = fields[:, decoding.NUMBER] << 3 | fields[:, decoding.WIRE_TYPE]

    @classmethod
    def scan(cls, data: Bytes, spans: Ints, *, skip: int = 0) -> Self:
        if not len(spans):
            return cls(data, 0, np.empty((0, decoding.FIELD_COLUMNS), np.int64))
        spans = np.ascontiguousarray(spans, np.int64)
        state = new_state(len(spans), _FIELDS_PER_CALL)
        state[decoding.SKIPPED_FIELD] = skip
        out = np.empty((_FIELDS_PER_CALL, decoding.FIELD_COLUMNS), np.int64)
        parts = []
        done = False
        while not done:
            done = is_done(runner.call("scan_fields", data, state, spans, out), state)
            parts.append(out[: state[decoding.ROWS]].copy())
        return cls(data, len(spans), np.concatenate(parts))

    def rows(self, number: int, wire_type: int = decoding.BYTES) -> Ints:
        return self._fields.compress(self._tags == number << 3 | wire_type, axis=0)

    def repeated(self, number: int) -> tuple[Ints, Ints]:
        """Each occurrence of a length-delimited field: its message, and its span."""
        rows = self.rows(number)
        return rows[:, decoding.OWNER], rows[:, decoding.VALUE :]

    def integers(self, number: int) -> Ints:
        values = np.zeros(self.count, np.int64)
        rows = self.rows(number, decoding.VARINT)
        values[rows[:, decoding.OWNER]] = rows[:, decoding.VALUE]
        return values

    def integer_lists(self, number: int) -> Lists:
        """Each message's values of a repeated field, which proto3 writes packed."""
        owners, spans = self.repeated(number)
        joined = _joined(self.data, spans)
        packed, ends, sizes = joined.data, joined.offsets[1:], np.diff(joined.offsets)
        is_last = packed < 0x80
        if not is_last[ends[sizes > 0] - 1].all():
            raise WireError(decoding.BAD_VARINT, int(spans[sizes > 0][0, 0]))
        firsts = np.flatnonzero(np.roll(is_last, 1))
        shifts = 7 * (np.arange(len(packed)) - firsts[np.cumsum(is_last) - is_last])
        values = np.add.reduceat((packed & 0x7F).astype(np.int64) << shifts, firsts)
        bounds = np.searchsorted(np.repeat(owners, sizes)[is_last], np.arange(self.count + 1))
        return Lists(bounds, values)

    def spans(self, number: int) -> Ints:
        spans = np.zeros((self.count, 2), np.int64)
        owners, found = self.repeated(number)
        spans[owners] = found
        return spans

    def strings(self, number: int) -> list[str]:
        return decode_strings(self.data, self.spans(number))

    def texts(self, number: int) -> Texts:
        return texts_at(self.data, self.spans(number))

    def digests(self, number: int) -> Ints:
        spans, digests = self.spans(number), np.empty(self.count, np.int64)
        runner.call("digest_spans", self.data, new_state(self.count, 0), spans, digests)
        return digests

    def nested(self, number: int) -> "Messages":
        return Messages.scan(self.data, self.spans(number))


def decode_strings(data: Bytes, spans: Ints) -> list[str]:
    view = data.data
    return [str(view[start:end], "utf-8", "replace") for start, end in pairs(spans)]


def texts_at(data: Bytes, spans: Ints) -> Texts:
    texts = _joined(data, spans)
    is_ascii = texts.data.max(initial=0) < 0x80
    return texts if is_ascii else Texts.of(decode_strings(data, spans))


def taken(texts: Texts, rows: Ints) -> Texts:
    joined = _joined(texts.data, np.column_stack([texts.offsets[rows], texts.offsets[rows + 1]]))
    return joined if texts.is_null is None else replace(joined, is_null=texts.is_null[rows])


def distinct(values: Iterable[Any]) -> tuple[list[Any], Ints]:
    """The distinct values, and each value's index among them."""
    places: dict[Any, int] = defaultdict(count().__next__)
    place_of = np.fromiter(map(places.__getitem__, values), np.int64)
    return list(places), place_of


def _joined(data: Bytes, spans: Ints) -> Texts:
    offsets = offsets_of(spans[:, 1] - spans[:, 0])
    joined = np.empty(offsets[-1], np.uint8)
    runner.call("join_spans", data, new_state(len(spans), 0), np.ascontiguousarray(spans), joined)
    return Texts(offsets, joined)


def pairs(spans: Ints) -> Iterator[tuple[int, int]]:
    """The rows as tuples. This is quicker than `tolist`, which makes a list for each."""
    return zip(spans[:, 0].tolist(), spans[:, 1].tolist(), strict=True)
