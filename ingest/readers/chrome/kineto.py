"""Reads a trace of PyTorch's profiler, Kineto: one process, and the GPUs that it used."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import orjson

from ...stage import Stage
from ..files import CaptureFile
from .columns import EPOCH_US, MAX_TIME_US, add_kind, add_stat, picoseconds, warn_of_bad_times
from .kineto_slices import KinetoSlices
from .opening import HOST_CATEGORIES, VERSIONS, Trace, as_record, as_whole, own_thread
from .slices import as_text

_DEVICE_STATS = ("name", "totalGlobalMem", "computeMajor", "computeMinor", "numSms")
_LONG_AFTER_ZERO_US = 60e6
_NANOSECOND_PS = 1000


def read(trace: Trace, file: CaptureFile, stage: Stage) -> None:
    slices = KinetoSlices()
    for batch in trace.batches:
        slices.add(batch)

    start_us = np.asarray(slices.start_us)
    origin_us = _origin_us(start_us)
    epoch_ns = (as_whole(trace.header["baseTimeNanoseconds"]) or 0) + 1000 * origin_us
    host_id = stage.add_host(
        re.sub(r"\.\d{13,19}$", "", file.host),  # tensorboard_trace_handler adds the time
        epoch_ns if epoch_ns // 1000 in EPOCH_US else None,
        file.rank if trace.rank is None else trace.rank,
    )
    facts = {key: trace.header[key] for key in VERSIONS}
    facts |= {"framework": "pytorch", "world_size": trace.world_size}
    processes = {as_text(pid) for pid, _, cat, *_ in slices.kinds if cat in HOST_CATEGORIES}
    if len(processes) > 1:
        facts["merged_processes"] = len(processes)
    if any(category == "python_function" for category, _ in slices.args):
        facts["with_stack"] = "true"
    stage.add_properties({k: v for k, v in facts.items() if isinstance(v, int | float | str)})

    line_of = _line_adder(stage, slices, trace.header, host_id, processes)
    if not slices.kinds:
        return
    line_ids, kind_ids = np.array(
        [_add_kind(stage, slices, kind, line_of) for kind in slices.kinds], np.int32
    ).T
    start_ps, bad_starts = picoseconds(start_us - float(origin_us), -MAX_TIME_US, _NANOSECOND_PS)
    duration_ps, bad_durations = picoseconds(np.asarray(slices.duration_us), 0, _NANOSECOND_PS)
    kind = np.asarray(slices.kind)
    columns = {
        "event_id": stage.reserve("event_id", len(kind)) + np.arange(len(kind), dtype=np.int32),
        "line_id": line_ids[kind],
        "kind_id": kind_ids[kind],
        "start_ps": start_ps,
        "duration_ps": duration_ps,
    }
    _add_events(stage, slices, columns)
    warn_of_bad_times(stage, file.name, bad_starts + bad_durations)


def _plain(value: Any) -> str:
    """Text as it is, and else compact JSON in which 7.0 is 7."""
    if isinstance(value, str):
        return value
    return re.sub(r'(?<=\d)\.0(?=[],]|$)|(?<=,) (?=[\d["])', "", as_text(value))


def _origin_us(start_us: Any) -> int:
    """The first time, leaving aside any that a faulty clock put days before the rest."""
    times = start_us[np.abs(start_us) < 1e18]
    if times.any() and times[times != 0].min() > _LONG_AFTER_ZERO_US:  # 0 stands for a lost time
        times = times[times != 0]
    return int(times[times >= np.median(times) - MAX_TIME_US / 2].min()) if len(times) else 0


def _line_adder(
    stage: Stage, slices: KinetoSlices, header: dict[str, Any], host_id: int, processes: set[str]
) -> Callable[[str | None, str, str], tuple[int, int]]:
    """Gives the plane and the line of a device, or of None for the host, a pid and a tid."""
    listed = header["deviceProperties"] if isinstance(header["deviceProperties"], list) else []
    devices = {_plain(each.get("id")): each for each in map(as_record, listed)}
    # ROCm may number a kernel's device otherwise than this list does.
    models = {as_text(each.get("name")): each for each in devices.values()}
    only_model = models.popitem()[1] if len(models) == 1 else {}

    is_merged = len(processes) > 1

    @cache
    def plane_of(device: str | None, process: str) -> int:
        if device is None:
            name, stats = "/host:CPU", {"gpus": str(len(devices))}
        else:
            stated = devices.get(device, only_model)
            name = f"/device:GPU:{device}"
            stats = {key: _plain(stated[key]) for key in _DEVICE_STATS if key in stated}
        plane_id = stage.reserve("plane_id")
        row = {"plane_id": plane_id, "host_id": host_id, "name": name}
        stage.add_rows("_planes", [{**row, "stats": {**stats, "profiler": "kineto"}}])
        return plane_id

    @cache
    def line_of(device: str | None, pid: str, tid: str) -> tuple[int, int]:
        if (own := own_thread(pid, tid, slices.thread_names)) != tid:
            return line_of(device, pid, own)
        process = pid if is_merged and (device or pid in processes) else first
        plane_id, line_id = plane_of(device, process), stage.reserve("line_id")
        number = re.fullmatch(r"(?:stream )?(-?[0-9]{1,18})", tid)
        unnamed = f"{'thread' if device is None else 'stream'} {number[1]}" if number else tid
        row = {"line_id": line_id, "plane_id": plane_id, "native_id": number and int(number[1])}
        stage.add_rows("_lines", [{"name": slices.thread_names.get((pid, tid)) or unnamed, **row}])
        return plane_id, line_id

    first, *others = sorted(processes, key=_naturally) or [""]
    for process in (first, *others):
        plane_of(None, process)
    if is_merged:  # the planes' order says which process owns each GPU
        owned = {(as_text(kind[0]), _device(slices, kind)) for kind in slices.kinds}
        for pid, device in sorted(owned, key=lambda each: _naturally(f"{each[0]} {each[1]}")):
            if device:
                plane_of(device, pid)
    return line_of


def _naturally(text: str) -> list[str]:
    """Sorts 9 before 10."""
    return [part.zfill(20) for part in re.split("([0-9]+)", text)]


def _device(slices: KinetoSlices, kind: tuple[Any, ...]) -> str | None:
    pid, _, category, name, values = kind
    wanted = slices.args[category, name]
    if not wanted.is_on_device:
        return None
    stated = dict(zip(wanted.of_kind, orjson.loads(values), strict=True)).get("device")
    return _plain(pid if stated is None else stated)


def _add_kind(
    stage: Stage,
    slices: KinetoSlices,
    kind: tuple[Any, ...],
    line_of: Callable[[str | None, str, str], tuple[int, int]],
) -> tuple[int, int]:
    """Gives its line and its id."""
    pid, tid, category, name, values = kind
    wanted = slices.args[category, name]
    stats = {"cat": as_text(category)} | {
        key: _plain(value)
        for key, value in zip(wanted.of_kind, orjson.loads(values), strict=True)
        if value is not None
    }
    plane_id, line_id = line_of(_device(slices, kind), as_text(pid), as_text(tid))
    return line_id, add_kind(stage, plane_id, as_text(name), stats)


def _add_events(stage: Stage, slices: KinetoSlices, columns: dict[str, Any]) -> None:
    is_plain = np.ones(len(slices.kind), bool)
    for name, (slice_numbers, numbers) in slices.numbers.items():
        rows, values = np.asarray(slice_numbers), np.asarray(numbers)
        if len(rows) and name == "correlation":
            is_plain[rows] = False
            linked = {key: column[rows] for key, column in columns.items()}
            stage.add_columns("_events", {**linked, "correlation_id": values})
        elif len(rows):
            add_stat(stage, name, "q", columns["event_id"][rows], values)
    if is_plain.any():
        stage.add_columns("_plain_events", {key: each[is_plain] for key, each in columns.items()})
