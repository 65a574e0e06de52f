"""Reads the instructions, the Python frames that made them and the buffers out of an HloProto."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from . import hlo_details
from .hlo_schema import message_class

_TUPLE = 13
_ELEMENT_TYPES = {
    1: "pred", 2: "s8", 3: "s16", 4: "s32", 5: "s64", 6: "u8", 7: "u16", 8: "u32", 9: "u64",
    10: "f16", 11: "f32", 12: "f64", 14: "opaque", 15: "c64", 16: "bf16", 17: "token", 18: "c128",
    19: "f8e5m2", 20: "f8e4m3fn", 21: "s4", 22: "u4", 23: "f8e4m3b11fnuz", 24: "f8e5m2fnuz",
    25: "f8e4m3fnuz", 26: "s2", 27: "u2", 28: "f8e4m3", 29: "f8e3m4", 30: "s1", 31: "u1",
    32: "f4e2m1fn", 33: "f8e8m0fnu", 34: "buffer",
}  # fmt: skip


class HloError(Exception):
    pass


def read_module(proto: bytes, module_id: int) -> dict[str, list[dict[str, object]]]:
    """Rows by table."""
    from google.protobuf.message import DecodeError

    try:
        message = message_class("Proto").FromString(proto)
        module = message.module
        sources = _frame_sources(module.frames)
        frames: list[dict[str, object]] = [
            {
                "module_id": module_id,
                "frame_id": number,
                "parent_id": frame.parent_id or None,
                "source": sources.get(number),
            }
            for number, frame in enumerate(module.frames.frames, 1)
        ]
        return {
            "_hlo_instructions": list(_instructions(module, module_id, sources)),
            "_hlo_frames": frames,
            "_hlo_buffers": [
                {"module_id": module_id, "size": each.size, "memory_space": each.memory_space}
                for each in message.buffers.allocations
                if not each.is_thread_local
            ],
        }
    except DecodeError as error:
        raise HloError(str(error)) from error


def _instructions(
    module: Any, module_id: int, sources: dict[int, str]
) -> Iterator[dict[str, object]]:
    schedule = {each.computation_id: each.sequence.ids for each in module.schedule.entries}
    shape_text = cache(lambda blob: _shape_text(message_class("Shape").FromString(blob)))
    for computation in module.computations:
        scheduled = {id_: place for place, id_ in enumerate(schedule.get(computation.id, ()))}
        for place, instruction in enumerate(computation.instructions):
            metadata = instruction.metadata
            source = f"{metadata.file}:{metadata.line}" if metadata.file else None
            yield {
                **hlo_details.of(instruction, module),
                "module_id": module_id,
                "computation_id": computation.id,
                "instruction_id": instruction.id,
                "name": instruction.name,
                "opcode": instruction.opcode,
                "shape": shape_text(instruction.shape),
                "op_name": metadata.op_name,
                "op_type": metadata.op_type,
                "source": source or sources.get(metadata.frame_id),
                "detail": instruction.fusion_kind or instruction.target or _dilation(instruction),
                "is_entry": computation.id == module.entry_id,
                # A slice is a list, and is made much sooner than by list().
                "operand_ids": instruction.operand_ids[:],
                "called_computation_ids": instruction.called_ids[:],
                "position": scheduled.get(instruction.id, place),
                "frame_id": metadata.frame_id or None,
                "is_host_transfer": instruction.is_host_transfer,
            }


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


def _dilation(instruction: Any) -> str | None:
    if instruction.opcode != "convolution":
        return None
    dimensions = instruction.window.dimensions
    words = ["base-dilated"] * any(d.base_dilation > 1 for d in dimensions)
    words += ["window-dilated"] * any(d.window_dilation > 1 for d in dimensions)
    return " ".join(words) or None
