"""Reads the instructions, the Python frames that made them and the buffers out of an HloProto."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...columns import Column, Texts
from . import hlo_details
from .hlo_schema import message_class
from .wire import Ints, Messages, WireError, distinct, pairs, taken, texts_at

Columns = dict[str, Column | list[Any]]

_INSTRUCTIONS_AT_ONCE = 10_000
_TUPLE = 13
_ELEMENT_TYPES = {
    1: "pred", 2: "s8", 3: "s16", 4: "s32", 5: "s64", 6: "u8", 7: "u16", 8: "u32", 9: "u64",
    10: "f16", 11: "f32", 12: "f64", 14: "opaque", 15: "c64", 16: "bf16", 17: "token", 18: "c128",
    19: "f8e5m2", 20: "f8e4m3fn", 21: "s4", 22: "u4", 23: "f8e4m3b11fnuz", 24: "f8e5m2fnuz",
    25: "f8e4m3fnuz", 26: "s2", 27: "u2", 28: "f8e4m3", 29: "f8e3m4", 30: "s1", 31: "u1",
    32: "f4e2m1fn", 33: "f8e8m0fnu", 34: "buffer", 35: "f6e3m2fn", 36: "f6e2m3fn",
}  # fmt: skip


class HloError(Exception):
    pass


def read_module(proto: bytes | memoryview) -> Iterator[tuple[str, Columns]]:
    """Tables and their columns, a part at a time."""
    from google.protobuf.message import DecodeError

    try:
        message = message_class("Proto").FromString(bytes(proto))
        frames, sources = message.module.frames.frames, _frame_sources(message.module.frames)
        numbers = list(range(1, len(frames) + 1))
        buffers = [each for each in message.buffers.allocations if not each.is_thread_local]
        for columns in _instructions(proto, message.module, sources):
            yield "_hlo_instructions", columns
    except (DecodeError, WireError) as error:
        raise HloError(str(error)) from error
    parents = [frame.parent_id or None for frame in frames]
    lines = list(map(sources.get, numbers))
    yield "_hlo_frames", {"frame_id": numbers, "parent_id": parents, "source": lines}
    sizes, spaces = [each.size for each in buffers], [each.memory_space for each in buffers]
    yield "_hlo_buffers", {"size": sizes, "memory_space": spaces}


def _instructions(
    proto: bytes | memoryview, module: Any, sources: dict[int, str]
) -> Iterator[Columns]:
    """As columns straight from the bytes, since a module may have a million instructions."""
    data = np.frombuffer(proto, np.uint8)
    module_fields = Messages.scan(data, np.array([[0, len(data)]])).nested(1)
    computations = Messages.scan(data, module_fields.repeated(3)[1])
    owners, spans = computations.repeated(2)
    owner_ids = computations.integers(5)[owners]
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    scheduled = {
        (each.computation_id, id_): place
        for each in module.schedule.entries
        for place, id_ in enumerate(each.sequence.ids)
    }
    for first in range(0, len(spans), _INSTRUCTIONS_AT_ONCE):
        part = slice(first, first + _INSTRUCTIONS_AT_ONCE)
        found = Messages.scan(data, spans[part])
        keys = zip(owner_ids[part].tolist(), found.integers(35).tolist(), strict=True)
        yield {
            **_own_columns(found, sources),
            "computation_id": owner_ids[part],
            "is_entry": owner_ids[part] == module.entry_id,
            "position": np.array(list(map(scheduled.get, keys, places[part].tolist()))),
            **_details(found, spans[part], module),
        }


def _own_columns(found: Messages, sources: dict[int, str]) -> Columns:
    metadata = found.nested(7)
    frame_ids = metadata.integers(15).astype(np.int32)
    shapes, shape_of = distinct(_blobs(found, 3))
    lines = zip(_blobs(metadata, 3), metadata.integers(4).tolist(), frame_ids.tolist(), strict=True)
    places, place_of = distinct(lines)
    shape_texts = [_shape_text(message_class("Shape").FromString(each)) for each in shapes]
    source_texts = [
        f"{file.decode(errors='replace')}:{line}" if file else sources.get(frame_id)
        for file, line, frame_id in places
    ]
    return {
        "instruction_id": found.integers(35),
        "name": found.texts(1),
        "opcode": found.texts(2),
        "shape": taken(Texts.of(shape_texts), shape_of),
        "op_name": metadata.texts(2),
        "op_type": metadata.texts(1),
        "source": taken(Texts.of(source_texts), place_of),
        "operand_ids": found.integer_lists(36),
        "called_computation_ids": found.integer_lists(38),
        "frame_id": np.ma.masked_equal(frame_ids, 0),
        "is_host_transfer": found.integers(47) != 0,
    }


def _details(found: Messages, spans: Ints, module: Any) -> Columns:
    """`detail` starts as the fusion's kind, or the custom call's target."""
    kinds, targets = found.spans(11), found.spans(28)
    stated = np.where(kinds[:, 1:] > kinds[:, :1], kinds, targets)
    rows = np.flatnonzero(stated[:, 1] > stated[:, 0])
    details = np.full(found.count, None)
    details[rows] = texts_at(found.data, stated[rows]).tolist()
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * found.count)
    columns["detail"] = details.tolist()
    opcodes, opcode_of = distinct(_blobs(found, 2))
    has_details = [hlo_details.has_details_for(each.decode(errors="replace")) for each in opcodes]
    for row in np.flatnonzero(np.array(has_details)[opcode_of]).tolist():
        encoded = found.data[slice(*spans[row])].tobytes()
        instruction = message_class("Instruction").FromString(encoded)
        for name, value in hlo_details.of(instruction, module).items():
            columns[name][row] = value
    return dict(columns)


def _blobs(messages: Messages, number: int) -> list[bytes]:
    spans = messages.spans(number)
    first = spans[:, 0].min(where=spans[:, 1] > 0, initial=spans.max())
    content = messages.data[first : spans.max()].tobytes()  # which is quicker to slice than a view
    return [content[start:end] for start, end in pairs(np.maximum(spans - first, 0))]


def _frame_sources(index: Any) -> dict[int, str]:
    files = dict(enumerate(index.files, 1))
    locations = {
        number: f"{files[location.file_id]}:{location.line}"
        for number, location in enumerate(index.locations, 1)
        if location.file_id in files
    }
    return {
        number: locations[frame.location_id]
        for number, frame in enumerate(index.frames, 1)
        if frame.location_id in locations
    }


def _shape_text(shape: Any) -> str:
    if shape.element_type == _TUPLE:
        return f"({', '.join(map(_shape_text, shape.tuple_shapes))})"
    element = _ELEMENT_TYPES.get(shape.element_type, f"type{shape.element_type}")
    return f"{element}[{','.join(map(str, shape.dimensions))}]"
