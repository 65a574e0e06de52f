"""Restores the links between events that an xplane has and its JSON leaves out."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Line:
    line_id: int
    name: str
    plane_id: int
    plane: str

    @property
    def is_on_host(self) -> bool:
        return self.plane.startswith("/host:CPU")


@dataclass(frozen=True)
class Kind:
    line: Line
    name: str
    stats: dict[str, str]


@dataclass
class Timeline:
    kinds: list[Kind]
    kind: NDArray[np.int32]
    start_ps: Ints
    duration_ps: Ints

    def in_order(self, kinds: list[int]) -> Ints:
        """The events of these kinds, by start and then longest first."""
        rows = np.flatnonzero(np.isin(self.kind, kinds))
        return rows[np.lexsort((-self.duration_ps[rows], self.start_ps[rows]))]


def assign_tpu_programs(timeline: Timeline) -> None:
    """Gives each TPU op the name and program id of the module that it starts in."""
    kinds = timeline.kinds
    ops: dict[int, list[int]] = defaultdict(list)
    programs: dict[int, dict[int, dict[str, str]]] = defaultdict(dict)
    for number, kind in enumerate(kinds):
        if not kind.line.plane.startswith("/device:TPU"):
            continue
        if kind.line.name == "XLA Ops" and "program_id" not in kind.stats:
            ops[kind.line.plane_id].append(number)
        elif kind.line.name == "XLA Modules" and (
            stated := re.fullmatch(r"(.*)\((-?[0-9]{1,20})\)", kind.name)
        ):
            programs[kind.line.plane_id][number] = {
                "hlo_module": stated[1],
                "program_id": stated[2],
            }
    for plane_id, program_of in programs.items():
        modules, rows = timeline.in_order(list(program_of)), timeline.in_order(ops[plane_id])
        latest = np.searchsorted(timeline.start_ps[modules], timeline.start_ps[rows], "right") - 1
        module = modules[latest]
        module_end_ps = timeline.start_ps[module] + timeline.duration_ps[module]
        inside = (latest >= 0) & (timeline.start_ps[rows] <= module_end_ps)
        rows, module = rows[inside], module[inside]
        pairs, which = np.unique(
            timeline.kind[rows].astype(np.int64) << 32 | timeline.kind[module], return_inverse=True
        )
        timeline.kind[rows] = len(kinds) + which
        for pair in pairs.tolist():
            op = kinds[pair >> 32]
            # The models ask only whether an op has a symbol id.
            ids = program_of[pair & 0xFFFFFFFF] | {"symbol_id": "-1"}
            kinds.append(replace(op, stats=ids | op.stats))


def pair_end_markers(timeline: Timeline) -> tuple[list[int], list[int]]:
    """XLA:CPU thunks, and the "end: name" marker of each.

    A marker belongs to the thunk that is running on its thread, or else to the oldest of its name
    that is waiting. A thunk stops waiting when it starts again on the same device, so one lost
    marker does not shift all the later ones.
    """
    roles: dict[int, tuple[tuple[int, str], int, tuple[str, str] | None]] = {}
    for number, kind in enumerate(timeline.kinds):
        if not kind.line.is_on_host:
            continue
        name = (kind.line.plane_id, kind.name.removeprefix("end: "))
        if kind.name.startswith("end: "):
            roles[number] = (name, kind.line.line_id, None)
        elif "hlo_op" in kind.stats and "device_ordinal" in kind.stats:
            where = (kind.stats.get("hlo_module", ""), kind.stats["device_ordinal"])
            roles[number] = (name, kind.line.line_id, where)
    rows = timeline.in_order(list(roles))
    columns = (rows, timeline.kind[rows], timeline.start_ps[rows], timeline.duration_ps[rows])
    waiting: dict[tuple[int, str], dict[tuple[str, str], tuple[int, int, int]]] = defaultdict(dict)
    thunks, markers = [], []
    for row, number, start_ps, duration_ps in zip(*(each.data for each in columns), strict=True):
        name, line_id, place = roles[number]
        begun = waiting[name]
        if place:
            begun.pop(place, None)
            begun[place] = (row, line_id, start_ps + duration_ps)
            continue
        for candidate, (_, its_line_id, end_ps) in begun.items():
            if (its_line_id == line_id and start_ps <= end_ps) or (
                place is None and start_ps > end_ps
            ):
                place = candidate
        if place := place or next(iter(begun), None):
            thunks.append(begun.pop(place)[0])
            markers.append(row)
    return thunks, markers
