"""What an instruction's work depends on beside its shapes. Few opcodes have any."""

import math
import re
from typing import Any

Details = dict[str, object]

_HIGHEST = 2
_DOTS = ("dot", "ragged-dot", "scaled-dot")
_WINDOWED = ("convolution", "reduce-window", "select-and-scatter")
_GROUPED = ("all-", "reduce-scatter", "collective-broadcast", "ragged-all-to-all")
# A library call's configuration is JSON, nested differently from release to release, and a kernel's
# estimate of its cost may be JSON inside a string.
_DIMENSIONS = rb'"lhs_%s_dimensions"\s*:\s*\[([^\]]*)\]'
_ESTIMATE = rb'(?s)cost_estimate.{0,400}?"%s\\?"\s*:\s*\\?"?(\d{1,30})'


def has_details_for(opcode: str) -> bool:
    return opcode in (*_DOTS, "custom-call", *_WINDOWED) or opcode.startswith(_GROUPED)


def of(instruction: Any, module: Any) -> Details:
    """Columns of _hlo_instructions."""
    opcode = instruction.opcode
    if opcode in ("dot", "scaled-dot"):
        asked = instruction.precision
        return {
            "contracting_dimensions": instruction.dot.lhs_contracting[:],
            "precision": _precision(_HIGHEST in asked.operands, has_algorithm=asked.algorithm > 0),
        }
    if opcode == "ragged-dot":
        return {
            "contracting_dimensions": instruction.ragged_dot.dot.lhs_contracting[:],
            "ragged_dimensions": instruction.ragged_dot.lhs_ragged[:],
        }
    if opcode in _WINDOWED:
        return _window(instruction) | (_dilation(instruction) if opcode == "convolution" else {})
    if opcode == "custom-call":
        window = _window(instruction) if instruction.HasField("convolution") else {}
        return window | from_config(_config(instruction, module))
    return {"group_size": _group_size(instruction)}


def _precision(is_highest: bool, *, has_algorithm: bool) -> str | None:
    return "algorithm" if has_algorithm else "highest" if is_highest else None


def _window(instruction: Any) -> Details:
    dimensions, numbers = instruction.window.dimensions, instruction.convolution
    return {
        "window_dimensions": [
            [each.size, each.stride, each.padding_low, each.window_dilation, each.base_dilation]
            for each in dimensions
        ],
        "input_dimensions": numbers.input_spatial[:],
        "output_dimensions": [numbers.output_batch, *numbers.output_spatial],
        "group_size": _small(max(instruction.feature_groups, 1) * max(instruction.batch_groups, 1)),
    }


def _dilation(instruction: Any) -> Details:
    dimensions = instruction.window.dimensions
    words = []
    if any(d.base_dilation > 1 for d in dimensions):
        words.append("base-dilated")
    if any(d.window_dilation > 1 for d in dimensions):
        words.append("window-dilated")
    return {"detail": " ".join(words) or None}


def _config(instruction: Any, module: Any) -> bytes:
    payload = instruction.config_payload
    config: bytes = instruction.config or payload.value
    is_shared = not config and instruction.HasField("config_payload")
    if is_shared and 0 <= payload.index < len(module.payloads):
        config = module.payloads[payload.index]
    return config


def from_config(config: bytes) -> Details:
    has_algorithm = re.search(rb'"algorithm"\s*:\s*"ALG_DOT', config) is not None
    details: Details = {
        "precision": _precision(b'"HIGHEST"' in config, has_algorithm=has_algorithm)
    }
    for kind in ("contracting", "ragged"):
        if listed := re.search(_DIMENSIONS % kind.encode(), config):
            details[f"{kind}_dimensions"] = list(map(int, re.findall(rb"\d{1,9}", listed[1])))
    for key in ("flops", "bytes_accessed"):
        if stated := re.search(_ESTIMATE % key.encode(), config):
            details[f"stated_{key}"] = float(stated[1])
    return details


def _group_size(instruction: Any) -> int | None:
    """None where the group is all devices, as the module does not say how many that is."""
    if groups := instruction.groups or instruction.device_list.groups:
        return _small(max(len(group.ids) for group in groups))
    if size := instruction.iota_groups.size or instruction.device_list.iota_groups.size:
        return _small(size)
    sizes = {index: axis.size for index, axis in enumerate(instruction.mesh_groups.mesh.axes)}
    axes = instruction.mesh_groups.axes
    return _small(math.prod(a.part.size or sizes.get(a.index, 0) for a in axes)) if axes else None


def _small(count: int) -> int | None:
    return count if 0 < count < 1 << 31 else None
