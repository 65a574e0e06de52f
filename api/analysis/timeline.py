"""One step of a run, or its whole capture, as a timeline; and the stretch that shows a finding."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects import steps, timeline
from ..selects.timeline import Marked

Record = dict[str, Any]

# What a finding is about, beside the idle time or the op that it names.
_PARTS_OF_FINDINGS = {
    "recompilation": "idle: compile",
    "host_transfer": "transfer",
    "layout_copies": "data_movement",
    **dict.fromkeys(
        ("straggler", "exposed_communication", "late_in_turn", "pipeline_bubble"), "communication"
    ),
}
_CAUSES_BUT_IDLE = (None, "compute", "collective", "small", "unaligned", "scatter")
_HAPPEN_ONCE = ("cold_start", "recompilation")  # and so may be in no steady step


class Stretch(NamedTuple):
    """What to draw. Without a step, it is the whole capture."""

    step: int | None = None
    host: str | None = None
    """The host whose calls are drawn. By default, it is the one with most marked idle time."""
    marked: Marked = Marked()
    zoom_us: tuple[float, float] | None = None
    """A part of it, in µs from its start."""
    most_devices: int = 8


@dataclass(frozen=True)
class Timeline:
    """The times of `devices` and of the boxes count from `start_ns`."""

    stretch: Stretch
    host: str
    hosts: list[str]
    start_ns: int
    """Where it begins in the step or the capture."""
    length_ns: int
    devices: list[Record]
    """Those that are drawn, with `from_ns` and `to_ns` for the part in which each was recorded."""
    device_count: int
    device_boxes: Table
    host_boxes: Table


def of_stretch(connection: Connection, run: Run, stretch: Stretch) -> Timeline:
    every = fetch(connection, timeline.devices(run.run_id, stretch.step)).records()
    if not every:
        raise OpledgerError(_why_none(connection, run))
    present = [each for each in every if stretch.step is None or each["step_end_ns"] is not None]
    if not present:
        raise OpledgerError(f"{run.name} has no step {stretch.step}.")
    hosts = list(dict.fromkeys(each["host"] for each in present))
    host: str = next((each for each in hosts if each == stretch.host), hosts[0])
    origin_ns, until_ns = _bounds(present, host, is_step=stretch.step is not None)
    start_ns, end_ns = _zoomed(until_ns - origin_ns, stretch.zoom_us)
    origin_ns, length_ns = origin_ns + start_ns, end_ns - start_ns

    drawn = sorted(every, key=lambda each: each["host"] != host)[: stretch.most_devices]
    starts = {each["device_id"]: origin_ns - each["offset_ns"] for each in drawn}
    for each in drawn:
        each["from_ns"] = max(each["first_ns"] - starts[each["device_id"]], 0)
        each["to_ns"] = min(each["last_ns"] - starts[each["device_id"]], length_ns)
    boxes = fetch(connection, timeline.device_boxes(run.run_id, starts, length_ns, stretch.marked))
    if stretch.host is None:
        host = _host_with_most_marked_idle(drawn, boxes) or host
    offset_ns = next(each["host_offset_ns"] for each in drawn if each["host"] == host)
    calls = fetch(
        connection, timeline.host_boxes(run.run_id, host, origin_ns - offset_ns, length_ns)
    )
    return Timeline(stretch, host, hosts, start_ns, length_ns, drawn, len(every), boxes, calls)


def _bounds(devices: list[Record], host: str, *, is_step: bool) -> tuple[int, int]:
    """From the first device's start to the last one's end, so that a late one is seen to be late.
    Devices that do not overlap with this host's are on another clock, and are left out."""
    first, last = ("step_start_ns", "step_end_ns") if is_step else ("first_ns", "last_ns")
    spans = [(d[first] + d["offset_ns"], d[last] + d["offset_ns"], d["host"]) for d in devices]
    own_start = min(start for start, _, of in spans if of == host)
    own_end = max(end for _, end, of in spans if of == host)
    near = [(start, end) for start, end, _ in spans if start <= own_end and end >= own_start]
    return min(start for start, _ in near), max(end for _, end in near)


def _host_with_most_marked_idle(devices: list[Record], boxes: Table) -> str | None:
    host_of = {each["device_id"]: each["host"] for each in devices}
    idle_ns: Counter[str] = Counter()
    for box in boxes.records():
        if box["is_marked"] and not box["is_op"]:
            idle_ns[host_of[box["device_id"]]] += box["time_ns"]
    return next((host for host, _ in idle_ns.most_common(1)), None)


def _zoomed(whole_ns: int, zoom_us: tuple[float, float] | None) -> tuple[int, int]:
    if zoom_us:
        start, end = max(1e3 * zoom_us[0], 0), min(1e3 * zoom_us[1], whole_ns)
        if start + 1 <= end:
            return int(start), int(end)
    return 0, max(whole_ns, 1)


def _why_none(connection: Connection, run: Run) -> str:
    text = "SELECT is_pruned, statistics_version, event_count FROM runs WHERE run_id = ?"
    ((is_pruned, version, events),) = fetch(connection, Query(text, [run.run_id])).rows
    if is_pruned:
        return (
            f"{run.name} has no timeline, as its events were pruned. To have them again, ingest "
            "its whole capture with `opledger ingest --restore`."
        )
    if events and version < 3:
        return f"{run.name} has no timeline yet. `opledger rebuild --outdated` makes one."
    return f"{run.name} has no timeline, as it does not say when ops ran on a device."


def is_on_timeline(finding: Record) -> bool:
    return bool(finding["code"] != "memory_near_capacity")


def of_finding(connection: Connection, run: Run, finding: Record) -> Stretch:
    """From a row of `findings`."""
    parts, op_name = [_PARTS_OF_FINDINGS.get(finding["code"])], finding["op_name"]
    if finding["cause"] not in _CAUSES_BUT_IDLE:
        parts.append(f"idle: {finding['cause']}")
    elif finding["steps"] and finding["name"]:
        op_name = finding["name"]
    elif finding["part"] not in (None, "busy"):
        parts.append(finding["part"].removeprefix("exposed ").removeprefix("overlapped "))
    marked = Marked(tuple(dict.fromkeys(filter(None, parts))), op_name)
    if finding["steps"]:
        return Stretch(finding["steps"][0], finding["host"], marked)
    in_steps = [part.replace("communication", "exposed communication") for part in marked.parts]
    is_steady = finding["code"] not in _HAPPEN_ONCE
    found = fetch(connection, steps.showing(run.run_id, in_steps, op_name, steady_first=is_steady))
    return Stretch(found.rows[0][0] if found.rows else None, finding["host"], marked)
