"""Stores a process in the categories of PyTorch's profiler, whose models tie kernels to launches
and ranges."""

import re

from ...stage import Stage
from . import ranges
from .rows import Rows, Stats, for_each
from .timeline import (
    CALL,
    COPY,
    FILL,
    GRAPH,
    KERNEL,
    NONE,
    OVERHEAD,
    RANGE,
    Gpu,
    Kind,
    Process,
    Timeline,
)

_CATEGORIES = {
    KERNEL: "kernel",
    COPY: "gpu_memcpy",
    FILL: "gpu_memset",
    GRAPH: "gpu_graph",
    CALL: "cuda_runtime",
    OVERHEAD: "overhead",
}
# emit_nvtx spells an operator and a record_function alike.
_OPERATOR = re.compile(r"(?!FSDP::)\w+::|triton_|record_param_comms$")
_BACKWARD_NODE = re.compile(r"Backward\w{0,2}$|::(AccumulateGrad|CopySlices|CopyBackwards)$")


def store(timeline: Timeline, process: Process, stage: Stage, host_id: int) -> None:
    def plane_stats(device: int) -> Stats:
        gpu = timeline.gpus.get(device, Gpu())
        return {
            "profiler": timeline.profiler,
            "vendor": timeline.vendor,
            "name": gpu.name,
            "computeMajor": gpu.major,
            "computeMinor": gpu.minor,
            "numSms": gpu.cores,
            "totalGlobalMem": gpu.memory_bytes,
        }

    rows, events = Rows(stage, host_id, timeline, process, plane_stats), process.events

    def ids_of(number: int) -> tuple[int, int]:
        kind = timeline.kinds[number]
        return rows.kind(kind, *_described(kind))

    is_range = (timeline.categories() == RANGE)[events.kind]
    numbers = {"Sequence number": is_range, "bytes": ~is_range}
    rows.add(events, for_each(events.kind, ids_of), numbers)
    if any(_is_from_pytorch(kind) for kind in timeline.kinds if kind.pid == process.pid):
        stage.add_properties({"framework": "pytorch"})


def _described(kind: Kind) -> tuple[str, Stats]:
    if kind.category != RANGE:
        return kind.name, {
            "cat": _CATEGORIES[kind.category],
            "device": None if kind.device == NONE else kind.device,
            "grid": kind.grid and f"[{kind.grid}]",
            "block": kind.block and f"[{kind.block}]",
            "registers per thread": kind.registers,
            "shared memory": kind.grid and kind.static_shared + kind.dynamic_shared,
        }
    if kind.domain == "NCCL":
        return f"nccl:{kind.name.removeprefix('nccl')}", {"cat": "user_annotation"}
    if kind.domain == ranges.BY_PYTORCH and (kind.is_numbered or _OPERATOR.match(kind.name)):
        is_backward = bool(_BACKWARD_NODE.search(kind.name))
        stats = {"cat": "cpu_op", "Input Dims": kind.shapes, "Fwd thread id": int(is_backward)}
        return kind.name, stats
    return kind.name, {"cat": "user_annotation"}


def _is_from_pytorch(kind: Kind) -> bool:
    return kind.domain == ranges.BY_PYTORCH or "at::native::" in kind.name
