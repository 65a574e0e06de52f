"""Reads rocprofv3's JSON. Its records name kernels and calls by ids, whose names may come later in
the file."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from .. import text
from ..chrome.json_stream import lists_in
from ..files import CaptureFile, Progress
from . import reading, rocprof
from .ranges import add_ranges
from .timeline import CALL, NONE, Events, Kind, Timeline

_GPU = 2
_DEPTH = 4  # the tool's list, a process, a group of lists, and a list


class _Records:
    """Of one list, as columns. Equal keys are kept once."""

    def __init__(self) -> None:
        self.keys: dict[tuple[Any, ...], int] = {}
        self.values = array("q")

    def add(self, record: Any, number: int, *key: Any) -> None:
        place = self.keys.setdefault(tuple(map(int, key)), len(self.keys))
        times = int(record["start_timestamp"]), int(record["end_timestamp"])
        link = int(record["correlation_id"]["internal"]) or NONE
        self.values.extend((place, *times, link, int(number)))

    def events(self) -> Events:
        return Events(*np.asarray(self.values).reshape(-1, len(Events._fields)).T)


class _Process:
    def __init__(self) -> None:
        self._timeline = rocprof.new_timeline()
        self._pid = 0
        self._records: dict[str, _Records] = defaultdict(_Records)
        self._gpu_numbers: dict[int, int] = {}
        self._kernel_names: dict[int, str] = {}
        self._operations: list[tuple[str, list[str]]] = []
        self._range_texts: dict[int, str] = {}

    def add(self, path: tuple[Any, ...], value: Any) -> None:
        match path:
            case ("metadata", "pid"):
                self._pid = int(value)
            case ("metadata", "node"):
                self._timeline.host = value.get("hostname")
            case ("agents",):
                for agent in (each for each in value if int(each["type"]) == _GPU):
                    self._gpu_numbers[_handle(agent, "id")] = number = int(agent["gpu_index"])
                    facts = map(agent.get, ("product_name", "name", "cu_count"))
                    self._timeline.gpus[number] = rocprof.gpu(*facts)
            case ("kernel_symbols",):
                self._kernel_names |= {
                    int(each["kernel_id"]): each.get("formatted_kernel_name") or each["kernel_name"]
                    for each in value
                }
            case ("strings", "buffer_records"):
                self._operations += [(each["kind"], each["operations"]) for each in value]
            case ("strings", "marker_api"):
                self._range_texts |= {int(each["key"]): each["value"] for each in value}
            case ("buffer_records", name):
                self._add_records(name, value)

    def _add_records(self, name: str, records: list[Any]) -> None:
        add = self._records[name].add
        if name == "kernel_dispatch":
            for each in records:
                launch = each["dispatch_info"]
                sizes = (
                    launch[part][axis] for part in ("grid_size", "workgroup_size") for axis in "xyz"
                )
                place = (
                    _handle(launch, "agent_id"),
                    _handle(each, "stream_id"),
                    _handle(launch, "queue_id"),
                )
                add(each, NONE, launch["kernel_id"], *place, launch["group_segment_size"], *sizes)
        elif name == "memory_copy":
            for each in records:
                handles = (
                    _handle(each, key) for key in ("stream_id", "src_agent_id", "dst_agent_id")
                )
                add(each, each.get("bytes", NONE), *handles)
        elif name in ("hip_api", "marker_api", "rccl_api"):
            for each in records:
                add(each, NONE, each["thread_id"], each["kind"], each["operation"])

    def timeline(self) -> Timeline:
        gpus, pid = self._gpu_numbers, self._pid

        def kernel(kernel_id: int, agent: int, *rest: int) -> Kind:
            name = self._kernel_names.get(kernel_id) or f"kernel {kernel_id}"
            return rocprof.kernel(name, pid, gpus[agent], *rest)

        def copy(stream: int, source: int, target: int) -> Kind | None:
            return rocprof.copy(pid, stream, gpus.get(source), gpus.get(target))

        def call(thread: int, kind: int, operation: int) -> Kind | None:
            category, names = self._operations[kind]
            return Kind(pid, CALL, names[operation], thread) if rocprof.is_call(category) else None

        for name, describe in (
            ("kernel_dispatch", kernel),
            ("memory_copy", copy),
            ("hip_api", call),
        ):
            records = self._records[name]
            kinds = np.array(
                [self._timeline.number_of(describe(*key)) for key in records.keys], int
            )
            events = records.events()
            self._timeline.add_events(events._replace(kind=kinds[events.kind]))
        add_ranges(self._timeline, self._ranges())
        return self._timeline

    def _ranges(self) -> Iterator[tuple[Any, ...]]:
        for name in ("marker_api", "rccl_api"):
            keys = list(self._records[name].keys)
            for key, start, end, link, _ in np.array(self._records[name].events()).T.tolist():
                thread, kind, operation = keys[key]
                called = self._operations[kind][1][operation]
                title = called if name == "rccl_api" else self._range_texts.get(link)
                if title and "Mark" not in called:
                    yield start, end, self._pid, thread, "", title, ()


def _handle(record: Any, name: str) -> int:
    return int(record.get(name, {}).get("handle", 0))


@contextmanager
def _open(file: CaptureFile, progress: Progress) -> Iterator[list[Timeline]]:
    processes: dict[int, _Process] = defaultdict(_Process)
    for path, value in lists_in(text.pieces(file.chunks(progress)), _DEPTH):
        if path[0] == "rocprofiler-sdk-tool" and len(path) > 2:
            processes[path[1]].add(path[2:], value)
    yield [each.timeline() for each in processes.values()] or [rocprof.new_timeline()]


read, outline = partial(reading.read, _open), partial(reading.outline, _open)
