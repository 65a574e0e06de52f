"""Stores a process that ran XLA as the rows that its xplane would have given.

XLA's own profiler writes the ranges around a launch onto the kernel. Here that is done afterwards.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...stage import Stage
from ..xplane import hlo, programs
from . import hlo_text, ranges
from .nesting import innermost
from .rows import Rows, Stats, for_each
from .timeline import (
    CALL,
    COPY,
    FILL,
    GRAPH,
    NONE,
    RANGE,
    Events,
    Gpu,
    Kind,
    Process,
    Timeline,
    distinct,
)

AUTOTUNING = "autotuning"

_STEP = re.compile(r"(?i)(.*(?:step|iter|iteration|batch))[ _#:=-]*(\d{1,18})")

# A kind of range, when it began and ended, and the name, stats and number to store it under.
_HostEvent = tuple[Kind, int, int, str, Stats, int]


@dataclass
class _Compilation:
    kind: Kind
    start: int
    end: int
    program: str


def applies(timeline: Timeline, process: Process) -> bool:
    return any(
        ranges.module_of(title)
        for kind in timeline.kinds
        if kind.pid == process.pid
        for title in (kind.ranges or ([kind.name] if kind.category == RANGE else []))
    )


def store(timeline: Timeline, process: Process, stage: Stage, host_id: int) -> None:
    rows = Rows(stage, host_id, timeline, process, partial(_plane_stats, timeline))
    events, kinds = process.events, timeline.kinds
    category = timeline.categories()[events.kind]
    work, calls = events.where(category <= GRAPH), events.where(category == CALL)
    marks = events.where(category == RANGE)

    around = _around_launches(kinds, marks, calls, work)
    keys = np.stack(
        [
            work.kind,
            around(ranges.module_of),
            around(ranges.thunk_of),
            around(lambda title: ranges.is_autotuning(title) and not ranges.module_of(title)),
            np.where((timeline.categories() == COPY)[work.kind], work.number, NONE),
        ]
    )
    found, places = distinct(keys)
    thunks_of: dict[str, set[Kind]] = defaultdict(set)

    def ids_of(place: int) -> tuple[int, int]:
        own, *outer, size = found[place]
        kind = kinds[own]
        marked = [kinds[each] for each in outer if each != NONE]
        marked = [kind._replace(name=title) for title in kind.ranges] or marked
        return rows.kind(kind, _device_name(kind), _device_stats(kind, marked, size, thunks_of))

    rows.add(work, for_each(places, ids_of))
    rows.add(calls, for_each(calls.kind, lambda each: rows.kind(kinds[each], kinds[each].name, {})))
    _add_host_events(rows, list(_host_events(kinds, marks)))
    for title, thunks in thunks_of.items():
        _add_program(stage, host_id, title, timeline.hlo(title, sorted(thunks)))


def _plane_stats(timeline: Timeline, device: int) -> Stats:
    gpu = timeline.gpus.get(device, Gpu())
    return {
        "device_vendor": None if device == NONE else timeline.vendor,
        "gpu_device_name": gpu.name,
        "compute_cap_major": gpu.major,
        "compute_cap_minor": gpu.minor,
        "core_count": gpu.cores,
        "memory_size": gpu.memory_bytes,
        "memory_bandwidth": gpu.bytes_per_s,
        "clock_rate": gpu.clock_hz and gpu.clock_hz // 1000,
    }


def _around_launches(
    kinds: list[Kind], marks: Events, calls: Events, work: Events
) -> Callable[[Callable[[str], object]], Any]:
    """Gives, for each kernel, the kind of the innermost fitting range around its launch, or NONE."""
    if not len(calls.kind):
        return lambda _: np.full(len(work.kind), NONE)
    lanes, order = np.array([kind.lane for kind in kinds]), np.argsort(calls.link)
    places = np.minimum(np.searchsorted(calls.link[order], work.link), len(order) - 1)
    launches = calls.where(order[places])
    threads, is_launched = lanes[launches.kind], (launches.link == work.link) & (work.link != NONE)

    def around(fits: Callable[[str], object]) -> Any:
        is_fit = np.array([kind.category == RANGE and bool(fits(kind.name)) for kind in kinds])
        fit = marks.where(is_fit[marks.kind])
        found = innermost(lanes[fit.kind], fit.start, fit.end, threads, launches.start)
        return np.where(is_launched, np.append(fit.kind, NONE)[found], NONE)

    return around


def _device_name(kind: Kind) -> str:
    if copy := kind.category == COPY and re.match(r"Memcpy (\w)to(\w)", kind.name):
        return f"Memcpy{copy[1]}2{copy[2]}"
    return "Memset" if kind.category == FILL else kind.name


def _device_stats(
    kind: Kind, marked: list[Kind], size: int, thunks_of: dict[str, set[Kind]]
) -> Stats:
    """Notes the thunk in `thunks_of`, under its program's title."""
    details = (
        f"regs:{kind.registers or 0} static_shared:{kind.static_shared} "
        f"dynamic_shared:{kind.dynamic_shared} grid:{kind.grid} block:{kind.block}"
    )
    stats: dict[str, object] = {
        COPY: {"memcpy_details": f"size:{max(size, 0)}"},
        FILL: {"memset_details": "async:1"},
        GRAPH: {"cuda_graph_exec_id": kind.graph},
    }.get(kind.category, {"kernel_details": details})  # type: ignore[assignment]
    title = next((each.name for each in marked[::-1] if ranges.module_of(each.name)), "")
    thunk = next((each for each in marked[::-1] if ranges.thunk_of(each.name)), None)
    rest, instruction = (thunk and ranges.thunk_of(thunk.name)) or ("", "")
    if any(ranges.is_autotuning(each.name) for each in marked):
        name = f"{AUTOTUNING}/{instruction or 'checks'}"
        return stats | {"hlo_module": AUTOTUNING, "tf_op": f"{name}:"}
    if not (module := ranges.module_of(title)):
        return stats
    if thunk:
        thunks_of[title].add(thunk._replace(lane=0))
    return stats | {
        "hlo_module": module.name,
        "program_id": module.program_id,
        "hlo_op": instruction,
        "name": "/".join(filter(None, [module.prefix, rest])) if instruction else None,
        "cuda_graph_id": kind.graph or None,
    }


def _host_events(kinds: list[Kind], marks: Events) -> Iterator[_HostEvent]:
    marks = marks.where(np.argsort(marks.start, kind="stable"))
    is_thunk = np.array([bool(ranges.thunk_of(kind.name)) for kind in kinds])
    marks = marks.where(~is_thunk[marks.kind])
    compilations: list[_Compilation] = []
    latest: dict[int, _Compilation] = {}
    for number, start, end in zip(*(column.tolist() for column in marks[:3]), strict=True):
        kind = kinds[number]
        last = latest.get(kind.lane)
        if last and start < last.end and ranges.is_xla_range(kind.name):
            continue  # a part of that compilation
        if compiled := ranges.compilation_of(kind.name):
            program, is_second_part = compiled
            if not is_second_part:
                latest[kind.lane] = _Compilation(kind, start, end, program)
                compilations.append(latest[kind.lane])
            elif last and last.program == program:
                last.end = end
        elif module := ranges.module_of(kind.name):
            if module.program_id is not None:
                yield kind, start, end, _call_of(module.name), {}, NONE
                yield kind, start, end, f"{module.name}:XLA GPU module", {"_src": 1}, NONE
        elif step := _STEP.fullmatch(kind.name):
            yield kind, start, end, step[1], {"_r": 1}, int(step[2])
        elif kind.domain != "NCCL" and not ranges.is_xla_range(kind.name):
            yield kind, start, end, kind.name, {}, NONE
    for each in compilations:
        stretch = each.kind, each.start, each.end
        yield *stretch, _call_of(each.program), {}, NONE
        yield *stretch, "backend_compile", {}, NONE
        yield *stretch, f"{AUTOTUNING}:XLA GPU module", {"_src": 1}, NONE


def _call_of(program: str) -> str:
    return f"PjitFunction({re.sub('^(p?jit|pmap)_', '', program)})"


def _add_host_events(rows: Rows, found: list[_HostEvent]) -> None:
    if found:
        ids = np.array([rows.kind(kind, name, stats) for kind, _, _, name, stats, _ in found])
        starts, ends, numbers = np.array([(each[1], each[2], each[5]) for each in found]).T
        events = Events(ids[:, 1], starts, ends, np.full(len(found), NONE), numbers)
        rows.add(events, ids, {"step_num": numbers != NONE})


def _add_program(stage: Stage, host_id: int, title: str, found: bytes | tuple[str, ...]) -> None:
    module = ranges.module_of(title)
    if not found or not module or module.program_id is None:
        return
    if isinstance(found, bytes):
        content, tables = found, hlo.read_module(found)
    else:
        content, tables = repr(found).encode(), hlo_text.read_module(found)
    digest, shown_as = hashlib.sha256(content).digest(), f"The HLO of {module.name}"
    programs.add(stage, host_id, module.name, module.program_id, digest, tables, shown_as)
