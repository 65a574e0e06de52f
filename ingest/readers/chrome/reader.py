"""Reads a Chrome trace into the rows that its xplane would have given."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...stage import Stage
from ..event_columns import KIND_STATS, MAX_TIME_PS, STAT_COLUMNS
from ..files import CaptureFile, Progress
from . import kineto, links
from .columns import EPOCH_US, MAX_TIME_US, add_kind, add_stat, picoseconds, warn_of_bad_times
from .links import Kind, Line, Timeline
from .opening import open_trace, own_thread
from .outlining import outline as outline
from .slices import Slices, as_text

EVENT_CAPS = (1_000_000, 5_000_000)  # before jaxlib 0.11, and since

_PLANE = re.compile(r"(/device:[TG]PU:\d+|/host:CPU(?: \[?\d+\]?)?)( \(pid \d+\))?$")
_DERIVED_LINE_ID = 0xDEADBEEF
_DERIVED_GPU_LINE = re.compile(
    r"(Steps|Source code|Launch Stats|XLA (Modules|Ops|TraceMe)"
    r"|(Framework|TensorFlow) (Ops|Name Scope))\b"
)


def read(file: CaptureFile, stage: Stage, progress: Progress) -> None:
    trace = open_trace(file, progress)
    if trace.is_from_torch:
        kineto.read(trace, file, stage)
        return
    slices = Slices()
    for batch in trace.batches:
        slices.add(batch)
    slices.close()

    start_us, duration_us = np.asarray(slices.start_us), np.asarray(slices.duration_us)
    # Times since 1970, or since a boot long ago, do not fit in picoseconds.
    late = start_us[np.isfinite(start_us) & (start_us > MAX_TIME_US)]
    origin_us = 0
    if 2 * len(late) > len(start_us):
        origin_us = int(start_us[start_us >= late.min() - MAX_TIME_US / 2].min())
    epoch_ns = origin_us * 1000 if origin_us in EPOCH_US else None
    host_id = stage.add_host(file.host, epoch_ns, file.rank)
    start_ps, bad_starts = picoseconds(start_us - float(origin_us), -MAX_TIME_US)
    duration_ps, bad_durations = picoseconds(duration_us, 0)
    duration_ps[duration_ps == 1] = 0  # how the profiler writes an instant

    line_of = _line_adder(stage, slices, host_id)
    kinds = [
        Kind(line_of(as_text(pid), as_text(tid)), as_text(name), {k: as_text(v) for k, v in args})
        for pid, tid, name, *args in slices.kinds
    ]
    timeline = Timeline(kinds, np.asarray(slices.kind), start_ps, duration_ps)
    links.assign_tpu_programs(timeline)
    if kinds:
        _add_events(stage, slices, timeline)
    _warn(stage, file.name, slices, bad_starts + bad_durations)


def _line_adder(stage: Stage, slices: Slices, host_id: int) -> Callable[[str, str], Line]:
    @cache
    def plane_of(pid: str) -> tuple[int, str]:
        name = slices.process_names.get(pid) or f"process {pid}"
        if known := _PLANE.search(name):
            name = known[1]
        plane_id = stage.reserve("plane_id")
        row = {"plane_id": plane_id, "host_id": host_id, "name": name, "stats": {}}
        stage.add_rows("_planes", [row])
        return plane_id, name

    @cache
    def line_of(pid: str, tid: str) -> Line:
        if (own := own_thread(pid, tid, slices.thread_names)) != tid:
            return line_of(pid, own)
        name = slices.thread_names.get((pid, tid)) or f"thread {tid}"
        line = Line(stage.reserve("line_id"), name, *plane_of(pid))
        native_id = int(tid) if re.fullmatch(r"-?[0-9]{1,18}", tid) else 0
        if line.plane.startswith("/device:GPU") and _DERIVED_GPU_LINE.match(name):
            native_id = _DERIVED_LINE_ID
        row = {"line_id": line.line_id, "plane_id": line.plane_id, "native_id": native_id}
        stage.add_rows("_lines", [{"name": name, **row}])
        return line

    for pid in slices.process_names:
        plane_of(pid)  # a device that recorded nothing is still a device
    return line_of


def _add_kind(stage: Stage, kind: Kind) -> int:
    stats, name_stats = dict(kind.stats), {}
    long_name = stats.pop("long_name", "")
    if not kind.line.is_on_host:
        stats.pop("_r", None)
    if kind.line.plane.startswith("/device:TPU"):
        of_event = KIND_STATS - {"program_id"}
        name_stats = {key: stats.pop(key) for key in list(stats) if key not in of_event}
    name, display_name = (long_name, kind.name) if long_name else (kind.name, "")
    return add_kind(stage, kind.line.plane_id, name, stats, display_name, name_stats)


def _add_events(stage: Stage, slices: Slices, timeline: Timeline) -> None:
    count = len(timeline.kind)
    first_id = stage.reserve("event_id", count)
    kind_ids = np.zeros(len(timeline.kinds), np.int32)
    for number in np.unique(timeline.kind).tolist():
        kind_ids[number] = _add_kind(stage, timeline.kinds[number])
    line_ids = np.array([kind.line.line_id for kind in timeline.kinds], np.int32)
    columns: dict[str, Any] = {
        "event_id": np.arange(first_id, first_id + count, dtype=np.int32),
        "line_id": line_ids[timeline.kind],
        "kind_id": kind_ids[timeline.kind],
        "start_ps": timeline.start_ps,
        "duration_ps": timeline.duration_ps,
    }
    is_plain = np.ones(count, bool)
    optional: dict[str, Any] = {}

    def fill(column: str, rows: Any, values: Any) -> None:
        if column not in optional:
            optional[column] = np.ma.MaskedArray(np.zeros(count, np.int64), np.ones(count, bool))
        optional[column][rows] = values
        is_plain[rows] = False

    for (name, code), (slice_numbers, numbers) in slices.numbers.items():
        rows, values = np.asarray(slice_numbers), np.asarray(numbers)
        if name in STAT_COLUMNS and code != "d":
            values = values.view(np.int64)
            if name.endswith("_ps"):
                is_time = (values >= 0) & (values <= MAX_TIME_PS)
                rows, values = rows[is_time], values[is_time]
            fill(STAT_COLUMNS[name], rows, values)
        else:
            add_stat(stage, name, code, rows + first_id, values)
    if "consumer_id" not in optional:
        thunks, markers = (np.array(x, np.int64) for x in links.pair_end_markers(timeline))
        fill("producer_id", thunks, thunks)
        fill("consumer_id", markers, thunks)
    for table, chosen, source in (
        ("_plain_events", is_plain, columns),
        ("_events", ~is_plain, columns | optional),
    ):
        if chosen.any():
            stage.add_columns(table, {name: each[chosen] for name, each in source.items()})


def _warn(stage: Stage, name: str, slices: Slices, bad_times: int) -> None:
    for cap in {len(slices.kind), slices.record_count}.intersection(EVENT_CAPS):
        stage.warn(
            "probably_cut",
            f"{name} holds exactly {cap:,} events, where the profiler stops writing JSON, so "
            "it is probably cut short. Ingest the .xplane.pb, or capture again with a higher "
            "TF_PROFILER_TRACE_VIEWER_MAX_EVENTS.",
        )
    warn_of_bad_times(stage, name, bad_times)
    if slices.unmatched:
        stage.warn(
            "unmatched_events",
            f"{name}: {slices.unmatched} begin or end records have no partner. An open slice was "
            "closed at the end of the trace, and an end without a begin was left out.",
        )
    if slices.skipped:
        stage.warn(
            "skipped_events",
            f"{name}: {slices.skipped.total()} records that are not slices on a thread were left "
            f"out (ph {', '.join(sorted(slices.skipped)[:20])}).",
        )
