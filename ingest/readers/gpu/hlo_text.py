"""Reads the HLO that XLA attaches to its ranges: each thunk's instruction, and what that calls.

The rest of the program is missing, so an operand's shape is known only if another piece states it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ..xplane.hlo import Columns
from ..xplane.hlo_details import from_config

UNKNOWN_SHAPE = "?"

_INSTRUCTION = re.compile(r"\s*(?:ROOT )?%?([\w.-]+) = (\(.*?\)|\S+) ([a-z][a-z-]*)\((.*)")
_COMPUTATION = re.compile(r"%?([\w.-]+) (?:\(.*)?\{")
_CALLED = re.compile(r"\b(?:calls|to_apply|body|condition|select|scatter)=%?([\w.-]+)")
_ARRAY = re.compile(r"\w+\[[\d,]*\]")
# Their results begin with their operands' shapes.
_SHAPE_PRESERVING = re.compile(r"copy|all-reduce(-start)?|(all-gather|collective-permute)-start")


@dataclass
class _Instruction:
    name: str
    shape: str
    opcode: str
    rest: str = ""
    """From its first operand on."""
    operands: list[str] = field(default_factory=list)

    def attribute(self, pattern: str) -> str | None:
        return found[1] if (found := re.search(pattern, self.rest)) else None


def instruction_name(text: str) -> str | None:
    """The instruction's name, if the text is one instruction."""
    found = None if text.startswith("\n") else _INSTRUCTION.match(text)
    return found[1] if found else None


def computations_in(text: str) -> list[str]:
    return [found[1] for line in text.splitlines() if (found := _COMPUTATION.fullmatch(line))]


def called_by(text: str) -> list[str]:
    return _CALLED.findall(text)


def read_module(texts: Sequence[str]) -> Iterator[tuple[str, Columns]]:
    thunks, computations = _parse(texts)
    shapes = _stated_shapes(thunks, computations)
    numbers = {name: number for number, name in enumerate(computations)}
    ids, rows = count(), list[dict[str, Any]]()

    def add(number: int, members: list[_Instruction]) -> None:
        own = {each.name: next(ids) for each in members}
        rows.extend(
            _row(each)
            | {
                "computation_id": number,
                "instruction_id": own[each.name],
                "position": place,
                "operand_ids": [own[name] for name in each.operands if name in own],
                "called_computation_ids": [
                    numbers[name] for name in called_by(each.rest) if name in numbers
                ],
            }
            for place, each in enumerate(members)
        )

    for name, members in computations.items():
        add(numbers[name], members)
    # Nothing says which thunks share a loop, so each is a computation of its own.
    for number, thunk in enumerate(thunks, len(computations)):
        known = [shapes.get(name, UNKNOWN_SHAPE) for name in thunk.operands]
        thunk.operands = [f"{thunk.name} operand {place}" for place in range(len(known))]
        is_whole = UNKNOWN_SHAPE not in known
        stand_ins = [
            _Instruction(name, shape if is_whole else UNKNOWN_SHAPE, "get-tuple-element")
            for name, shape in zip(thunk.operands, known, strict=True)
        ]
        add(number, [*stand_ins, thunk])
    names = set[str]().union(*rows)
    if rows:
        yield "_hlo_instructions", {name: [row.get(name) for row in rows] for name in names}


def _parse(texts: Sequence[str]) -> tuple[list[_Instruction], dict[str, list[_Instruction]]]:
    thunks, computations = list[_Instruction](), dict[str, list[_Instruction]]()
    for text in texts:
        members = thunks
        for line in text.splitlines():
            if found := _INSTRUCTION.match(line):
                name, shape, opcode, rest = found.groups()
                listed = re.sub(r"/\*.*?\*/", "", rest.partition(")")[0])
                is_leaf = opcode in ("parameter", "constant")
                operands = [] if is_leaf else re.findall(r"([\w.-]+)(?:, |$)", listed)
                shape = re.sub(r"\{[^}]*\}|/\*.*?\*/", "", shape)
                members.append(_Instruction(name, shape, opcode, rest, operands))
            elif found := _COMPUTATION.fullmatch(line):
                members = computations[found[1]] = []
    inner = {each.name for members in computations.values() for each in members}
    return [each for each in thunks if each.name not in inner], computations


def _stated_shapes(
    thunks: list[_Instruction], computations: dict[str, list[_Instruction]]
) -> dict[str, str]:
    shapes = {}
    for thunk in thunks:
        shapes[thunk.name] = thunk.shape
        if _SHAPE_PRESERVING.fullmatch(thunk.opcode):
            shapes |= zip(thunk.operands, _ARRAY.findall(thunk.shape), strict=False)
        elif thunk.opcode in ("fusion", "call", "async-start"):
            members = computations.get(next(iter(called_by(thunk.rest)), ""), [])
            parameters = {
                each.rest.partition(")")[0]: each for each in members if not each.operands
            }
            for place, name in enumerate(thunk.operands):
                if (found := parameters.get(str(place))) and found.opcode == "parameter":
                    shapes[name] = found.shape
    return shapes


def _row(each: _Instruction) -> dict[str, Any]:
    file, line = each.attribute(r'source_file="([^"]*)"'), each.attribute(r"source_line=(\d+)")
    row: dict[str, Any] = {
        "name": each.name,
        "opcode": each.opcode,
        "shape": each.shape,
        "op_name": each.attribute(r'\bop_name="((?:[^"\\]|\\.)*)"') or "",
        "op_type": each.attribute(r'\bop_type="([^"]*)"') or "",
        "source": file and line and f"{file}:{line}",
        "detail": each.attribute(r"\bkind=(k\w+)") or each.attribute(r'_call_target="([^"]*)"'),
    }
    if (contracted := each.attribute(r"lhs_contracting_dims=\{([\d,]*)\}")) is not None:
        row["contracting_dimensions"] = _numbers(contracted)
        row["precision"] = "highest" if "{highest" in each.rest else None
    if groups := each.attribute(r"replica_groups=(\{\{[\d,]+|\[\d+,\d+)"):
        sizes = _numbers(groups)
        row["group_size"] = len(sizes) if groups.startswith("{") else sizes[1]
    if window := each.attribute(r"\bwindow=\{([^}]*)\}"):
        row["window_dimensions"] = _window(dict(re.findall(r"(\w+)=(\S+)", window)))
    if labels := re.search(r"dim_labels=(\w+)_\w+->(\w+)", each.rest):
        source, result = labels.groups()
        axes = sorted(filter(str.isdigit, source))
        groups_of = (
            each.attribute(rf"{part}_group_count=(\d{{1,9}})") for part in ("feature", "batch")
        )
        row.setdefault("window_dimensions", [])
        row["input_dimensions"] = list(map(source.index, axes))
        row["output_dimensions"] = list(map(result.index, ["b", *axes]))
        row["group_size"] = math.prod(int(count or 1) for count in groups_of)
    if each.opcode == "custom-call":
        row |= from_config(each.rest.encode())
        row.setdefault("stated_flops", _product_flops(each))
    return row


def _window(parts: dict[str, str]) -> list[list[int]]:
    """For each axis, what hlo_details gives. The text leaves out a part that has its usual value."""
    axes = len(parts.get("size", "").split("x"))
    usual = {"size": "1", "stride": "1", "pad": "0", "rhs_dilate": "1", "lhs_dilate": "1"}
    columns = (
        parts[name].split("x") if name in parts else [one] * axes for name, one in usual.items()
    )
    return [[int(each.partition("_")[0]) for each in axis] for axis in zip(*columns, strict=True)]


def _product_flops(call: _Instruction) -> float | None:
    """cuBLAS's strides are the sizes of its two matrices, which gives the contracted length."""
    strides = [call.attribute(rf'"{side}_stride":"(\d{{1,18}})"') for side in ("lhs", "rhs")]
    batch = call.attribute(r'"lhs_batch_dimensions":\[([^\]]*)\]')
    result = _ARRAY.search(call.shape)
    if None in strides or batch is None or not result:
        return None
    sizes = _numbers(result[0].partition("[")[2])
    both = math.prod(int(each or 0) for each in strides)
    matrix = math.prod(sizes[len(_numbers(batch)) :])
    length = math.isqrt(both // matrix) if matrix else 0
    return 2.0 * math.prod(sizes) * length if length and length**2 * matrix == both else None


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d{1,9}", text)))
