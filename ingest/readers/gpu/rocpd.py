"""Reads rocprofv3's database, rocpd, through its views: the tables' names and layout vary."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..files import CaptureFile, Progress
from . import database, reading, rocprof
from .database import Database
from .ranges import add_ranges
from .timeline import CALL, Kind, Timeline

_TIMES = ("start", "end", "coalesce(nullif(stack_id, 0), -1)")


@contextmanager
def _open(file: CaptureFile, progress: Progress) -> Iterator[list[Timeline]]:
    with database.opened(file.path) as opened:
        timeline = rocprof.new_timeline()
        for done, add in enumerate(parts := (_add_facts, _add_work, _add_regions), 1):
            add(opened, timeline)
            progress(done / len(parts))
        yield [timeline]


read, outline = partial(reading.read, _open), partial(reading.outline, _open)


def _add_facts(opened: Database, timeline: Timeline) -> None:
    for (host,) in opened.rows_of("rocpd_info_node", "hostname"):
        timeline.host = timeline.host or host
    for number, product, target, details in opened.rows_of(
        "rocpd_info_agent",
        "type_index",
        "product_name",
        "name",
        "extdata",
        rest="WHERE type = 'GPU'",
    ):
        timeline.gpus[number] = rocprof.gpu(product, target, _field(details, "cu_count"))


def _add_work(opened: Database, timeline: Timeline) -> None:
    sizes = [f"{part}_{axis}" for part in ("grid", "workgroup") for axis in "xyz"]
    place = ("pid", "agent_type_index", "stream_id", "queue_id")
    rows = opened.rows_of("kernels", *_TIMES, "-1", "name", *place, "lds_size", *sizes)
    timeline.add(rows, rocprof.kernel)
    ends = (
        f"CASE {end}_agent_type WHEN 'GPU' THEN {end}_agent_type_index END"
        for end in ("src", "dst")
    )
    rows = opened.rows_of("memory_copies", *_TIMES, "coalesce(size, -1)", "pid", "stream_id", *ends)
    timeline.add(rows, rocprof.copy)


def _add_regions(opened: Database, timeline: Timeline) -> None:
    def describe(category: str | None, name: str, pid: int, thread: int) -> Kind | None:
        return Kind(pid, CALL, name, thread) if rocprof.is_call(category or "") else None

    timeline.add(
        opened.rows_of("regions", *_TIMES, "-1", "category", "name", "pid", "tid"), describe
    )
    marked = opened.rows_of(
        *("regions", "start", "end", "pid", "tid", "name", "extdata"),
        rest="WHERE category GLOB 'MARKER_CORE*' OR category GLOB 'RCCL_API*'",
    )
    add_ranges(
        timeline, ((*row[:4], "", _field(row[5], "message") or row[4], ()) for row in marked)
    )


def _field(details: str | None, name: str) -> Any:
    return json.loads(details or "{}", strict=False).get(name)
