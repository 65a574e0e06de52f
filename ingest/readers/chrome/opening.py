"""Opens a Chrome trace far enough to say which profiler wrote it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .. import text
from ..files import CaptureFile, Progress
from . import json_stream

VERSIONS = (
    *("cuda_runtime_version", "cuda_driver_version", "cupti_version"),
    *("hip_runtime_version", "hip_driver_version", "roctracer_version"),
)
# Users add top-level keys of their own, such as a dump of the environment. Only these are read.
_KNOWN_KEYS = ("schemaVersion", "deviceProperties", "distributedInfo", "baseTimeNanoseconds")
HOST_CATEGORIES = frozenset(
    {"cpu_op", "user_annotation", "cuda_runtime", "cuda_driver", "Operator", "Runtime"}
)
_TORCH_CATEGORIES = HOST_CATEGORIES | {
    *("python_function", "kernel", "gpu_memcpy", "gpu_memset", "gpu_user_annotation"),
    *("cuda_sync", "Kernel", "Memcpy", "Memset"),
}
_MOST_BATCHES_BEFORE_A_SLICE = 100


@dataclass
class Trace:
    batches: Iterator[list[Any]]
    header: dict[str, Any]
    """Complete only once the batches have been read."""
    first_slice: dict[str, Any]

    @property
    def is_from_torch(self) -> bool:
        return str(self.first_slice.get("cat")) in _TORCH_CATEGORIES or (
            self.header["schemaVersion"] is not None and self.header["deviceProperties"] is not None
        )

    @property
    def rank(self) -> int | None:
        rank = as_whole(as_record(self.header["distributedInfo"]).get("rank"))
        return rank if rank is not None and 0 <= rank < 1 << 31 else None

    @property
    def world_size(self) -> int | None:
        return as_whole(as_record(self.header["distributedInfo"]).get("world_size"))


def open_trace(file: CaptureFile, progress: Progress = lambda _: None) -> Trace:
    header = dict.fromkeys((*_KNOWN_KEYS, *VERSIONS))
    batches = json_stream.records(text.pieces(file.chunks(progress)), header)
    seen, first = [], None
    for batch in batches:
        seen.append(batch)
        first = next(filter(_is_slice, batch), None)
        if first or len(seen) >= _MOST_BATCHES_BEFORE_A_SLICE:
            break
    return Trace(chain(seen, batches), header, first or {})


def own_thread(pid: str, tid: str, names: Mapping[tuple[str, str], str]) -> str:
    """An export for Perfetto puts slices that do not nest on further lanes, with the next ids."""
    lane = re.search(r" \(lane (\d{1,9})\)$", names.get((pid, tid), ""))
    return str(int(tid) - int(lane[1]) + 1) if lane and re.fullmatch("[0-9]{1,18}", tid) else tid


def as_record(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_whole(value: Any) -> int | None:
    """A tool that rewrites a trace may spell a number as 7.0 or "7"."""
    try:
        return int(float(value)) if abs(float(value)) < 2**63 else None
    except (OverflowError, TypeError, ValueError):
        return None


def _is_slice(record: Any) -> bool:
    return as_record(record).get("ph") in ("X", "B") and record.get("cat") != "Trace"
