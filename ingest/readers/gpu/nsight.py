"""Reads the SQLite export of an Nsight Systems report."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..files import CaptureFile, Progress
from . import database, reading
from .database import Database
from .nsight_hlo import ThunkTexts, payload_reader
from .ranges import add_ranges
from .timeline import CALL, COPY, FILL, GRAPH, KERNEL, NONE, OVERHEAD, Gpu, Kind, Timeline

PROFILER = "Nsight Systems"
GPU_COLUMNS = (
    *("name", "computeMajor", "computeMinor", "smCount"),
    *("totalMemory", "memoryBandwidth", "clockRate"),
)

_TABLE = "CUPTI_ACTIVITY_KIND_"
_ID_BITS, _ID_MASK = 24, (1 << 24) - 1
_TIMES = ("start", "end", "correlationId")
_PLACE = ("globalPid", "deviceId", "streamId")
_COPIES = {
    1: "HtoD",
    2: "DtoH",
    3: "HtoD",
    4: "DtoH",
    9: "HtoH",
    10: "PtoP",
    11: "HtoD",
    12: "DtoH",
}
_MEMORIES = {0: "Pageable", 1: "Pinned", 2: "Device", 3: "Array", 4: "Managed", 5: "Device"}
_RANGE_TYPES, _THREAD_NAME, _DOMAIN_NAME = "(59, 60)", 39, 75


@contextmanager
def open_export(path: Path, progress: Progress) -> Iterator[list[Timeline]]:
    with database.opened(path) as opened:
        yield [_Export(opened).timeline(progress)]


def _open(file: CaptureFile, progress: Progress) -> Any:
    return open_export(file.path, progress)


read, outline = partial(reading.read, _open), partial(reading.outline, _open)


def _pid(global_id: int) -> int:
    return global_id >> _ID_BITS & _ID_MASK


class _Export:
    """Reads an export. Only strings that an event names are read, as others hold environment
    variables."""

    def __init__(self, opened: Database) -> None:
        self._database = opened
        self._timeline = Timeline(PROFILER, "NVIDIA")
        self._string = cache(self._look_up)
        numbered = opened.rows_of("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId")
        self._gpu_numbers: dict[tuple[int, int], int] = {
            (pid, own): gpu for pid, own, gpu in numbered if gpu is not None
        }
        self._usual_numbers: dict[int, int] = dict(
            opened.rows_of("TARGET_INFO_GPU", "cuDevice", "id")
        )

    def timeline(self, progress: Progress) -> Timeline:
        parts = (self._add_facts, self._add_kernels, self._add_other_work, self._add_calls)
        for done, add in enumerate((*parts, self._add_ranges), 1):
            add()
            progress(done / (len(parts) + 1))
        self._timeline.hlo = ThunkTexts(self._database, self._string).of_program
        return self._timeline

    def _look_up(self, id_: int | None) -> str:
        found = self._database.rows("SELECT value FROM StringIds WHERE id = ?", id_)
        return str(next(found, [""])[0])

    def _add_facts(self) -> None:
        timeline, rows_of = self._timeline, self._database.rows_of
        for (host,) in rows_of("TARGET_INFO_SYSTEM_ENV", "value", rest="WHERE name = 'Hostname'"):
            timeline.host = timeline.host or host
        for (epoch_ns,) in rows_of("TARGET_INFO_SESSION_START_TIME", "utcEpochNs"):
            timeline.epoch_ns = epoch_ns
        shifts = "WHERE name = 'EXPORT_CONFIG_TIME_SHIFT'"  # as --ts-normalize adds to every time
        for (shift_ns,) in rows_of("META_DATA_EXPORT", "value", rest=shifts):
            timeline.epoch_ns = timeline.epoch_ns and timeline.epoch_ns - int(shift_ns)
        for number, *facts in rows_of("TARGET_INFO_GPU", "id", *GPU_COLUMNS):
            timeline.gpus[number] = Gpu(*facts)
        for thread, name_id in rows_of("ThreadNames", "globalTid", "nameId"):
            if thread and (thread & _ID_MASK) != _pid(thread):
                timeline.thread_names[_pid(thread), thread & _ID_MASK] = self._string(name_id)
        lost = Counter[int]()
        for process, text in rows_of("DIAGNOSTIC_EVENT", "globalPid", "text"):
            if found := re.search(r"CUPTI events dropped: (\d+)", text or ""):
                lost[_pid(process or 0)] += int(found[1])
        timeline.lost_events = lost

    def _on_device(self, category: int, name: str, place: tuple[int, ...], **facts: Any) -> Kind:
        pid, device, stream = _pid(place[0]), *place[1:]
        usual = self._usual_numbers.get(device, device)
        return Kind(
            pid, category, name, stream, int(self._gpu_numbers.get((pid, device), usual)), **facts
        )

    def _add_kernels(self) -> None:
        def describe(name_id: int, graph: int, *facts: Any) -> Kind:
            return self._on_device(
                KERNEL,
                self._string(name_id),
                facts[:3],
                grid=",".join(map(str, facts[3:6])),
                block=",".join(map(str, facts[6:9])),
                registers=None if facts[9] == NONE else facts[9],
                static_shared=max(facts[10], 0),
                dynamic_shared=max(facts[11], 0),
                graph=max(graph, 0),
            )

        rows = self._database.numbers_of(
            f"{_TABLE}KERNEL",
            *(*_TIMES, "-1", "demangledName", self._graph_of("KERNEL"), *_PLACE),
            *("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread"),
            *("staticSharedMemory", "dynamicSharedMemory"),
        )
        self._timeline.add_numbers(rows, describe)

    def _graph_of(self, table: str) -> str:
        """A node's id has its graph's in the upper half."""
        has_nodes = "graphNodeId" in self._database.columns(_TABLE + table)
        return "max(graphNodeId >> 32, graphNodeId > 0)" if has_nodes else "(NULL)"

    def _add_other_work(self) -> None:
        def copy(way: int, source: int, target: int, graph: int, *place: int) -> Kind:
            ends = " -> ".join(_MEMORIES.get(each, "Unknown") for each in (source, target))
            name = f"Memcpy {_COPIES.get(way, 'DtoD')} ({ends})"
            return self._on_device(COPY, name, place, graph=max(graph, 0))

        def fill(graph: int, *place: int) -> Kind:
            return self._on_device(FILL, "Memset (Device)", place, graph=max(graph, 0))

        def replay(graph: int, *place: int) -> Kind:
            return self._on_device(GRAPH, f"CUDA graph {graph}", place, graph=graph)

        for table, describe, columns in (
            ("MEMCPY", copy, ("bytes", "copyKind", "srcKind", "dstKind", self._graph_of("MEMCPY"))),
            ("MEMSET", fill, ("bytes", self._graph_of("MEMSET"))),
            ("GRAPH_TRACE", replay, ("-1", "graphId")),
        ):
            rows = self._database.numbers_of(_TABLE + table, *_TIMES, *columns, *_PLACE)
            self._timeline.add_numbers(rows, describe)

    def _add_calls(self) -> None:
        def describe(category: int, thread: int, name_id: int) -> Kind | None:
            name = re.sub(r"(_v\d+|_pt[sd][sz])+$", "", self._string(name_id))
            if thread == NONE or name == "cuGetProcAddress":
                return None
            return Kind(_pid(thread), category, name, thread & _ID_MASK)

        for table, category, link in (("RUNTIME", CALL, _TIMES[2]), ("OVERHEAD", OVERHEAD, "-1")):
            columns = ("start", "end", link, "-1", "globalTid", "nameId")
            rows = self._database.numbers_of(_TABLE + table, *columns)
            self._timeline.add_numbers(rows, partial(describe, category))

    def _add_ranges(self) -> None:
        rows_of = partial(self._database.rows_of, "NVTX_EVENTS")
        domains = {}
        named = f"WHERE eventType IN ({_THREAD_NAME}, {_DOMAIN_NAME})"
        for kind, thread, domain, text, id_ in rows_of(
            "eventType", "globalTid", "domainId", "text", "textId", rest=named
        ):
            if kind == _DOMAIN_NAME:
                domains[_pid(thread), domain] = text or self._string(id_)
            else:
                self._timeline.thread_names[_pid(thread), thread & _ID_MASK] = text or ""
        payload_of = payload_reader(self._database)
        last = self._timeline.last_end()
        has_blobs = "binaryData" in self._database.columns("NVTX_EVENTS")
        rows = rows_of(
            *("start", "end", "globalTid", "endGlobalTid", "domainId", "text", "textId"),
            *("jsonText", "CAST(binaryData AS BLOB)" if has_blobs else "(NULL)"),
            rest=f"WHERE eventType IN {_RANGE_TYPES} AND globalTid IS NOT NULL",
        )
        add_ranges(
            self._timeline,
            (
                (
                    *(start, max(start, last) if end is None else end),
                    *(_pid(thread), thread & _ID_MASK, domains.get((_pid(thread), domain), "")),
                    text or self._string(id_),
                    payload_of(json_text, blob) if json_text or blob else (),
                )
                for start, end, thread, end_thread, domain, text, id_, json_text, blob in rows
                # A range that another thread ends does not enclose its own thread's work.
                if end_thread in (None, thread)
            ),
        )
