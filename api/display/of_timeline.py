"""What a timeline shows: a host's calls, above its devices' ops and gaps."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from ..analysis.timeline import Timeline
from ..selects.timeline import Marked
from . import of_steps
from .cells import duration
from .charts import Box, Fill, Lane, Lanes

Record = dict[str, Any]

_MOST_THREADS, _MOST_ROWS = 3, 6
_UNBLAMED = "idle: device"
_MARKED_IDLE = "marked idle"  # has a colour of its own, as no grey stands out in both themes
_LEAST_LABELLED, _LABEL_WIDTH = 0.03, 0.12  # of a timeline's width
_HOST_KINDS = {
    "annotation": "host: annotation",
    "framework annotation": "host: annotation",
    "operator": "host: operator",
    "function": "host: operator",
    "dispatch": "host: launch",
}


def title(step: Record | None, found: Timeline) -> str:
    """From the row of `steps.chosen`."""
    of_mean = " on the mean device" if found.device_count > 1 else ""
    said = of_steps.heading(step, of_mean) if step else "The whole capture"
    return f"{said}, zoomed in" if found.stretch.zoom_us else said


def lanes(found: Timeline, title: str, length_ns: int | None = None) -> Lanes:
    """`length_ns` is the width to draw it in, if another timeline sets the scale."""
    width = length_ns or found.length_ns
    by_thread = [
        list(rows) for _, rows in groupby(found.host_boxes.records(), itemgetter("lane_id"))
    ]
    by_thread.sort(key=lambda rows: -sum(row["pieces"] for row in rows))
    threads = [
        Lane(rows[0]["thread"] or "thread", list(_calls(rows, width)), False)
        for rows in sorted(by_thread[:_MOST_THREADS], key=lambda rows: rows[0]["from_ns"])
    ]
    rows = found.device_boxes.records()
    marks_unblamed = _UNBLAMED in found.stretch.marked.parts
    marks = marks_unblamed or any(row["is_marked"] for row in rows)
    unblamed = Fill(_MARKED_IDLE) if marks_unblamed else Fill(_UNBLAMED, is_faint=marks)
    devices = []
    for device in found.devices:
        own = [row for row in rows if row["device_id"] == device["device_id"]]
        label = f"{device['host']} {device['device']}" if found.hosts[1:] else device["device"]
        behind = _recorded(device, width, unblamed)
        devices.append(Lane(label, [*behind, *_ops_and_gaps(own, width, marks)], True))
    on_devices = of_steps.in_order([*(row["kind"] for row in rows), _UNBLAMED])
    on_host = sorted({box.fills[0].name for lane in threads for box in lane.boxes})
    idle = [part for part in found.stretch.marked.parts if part.startswith("idle")]
    return Lanes(
        title,
        [*threads, *devices],
        found.start_ns / 1e3,
        width / 1e3,
        {_MARKED_IDLE if name in idle else name: name for name in (*on_devices, *on_host)},
        list(_notes(found, len(by_thread), marks)),
    )


def pair(base: Timeline, run: Timeline, names: tuple[str, str]) -> list[Lanes]:
    """Two timelines on one scale."""

    def titled(found: Timeline, name: str) -> Lanes:
        step = "" if found.stretch.step is None else f", step {found.stretch.step}"
        width = max(base.length_ns, run.length_ns)
        return lanes(found, f"{name}{step}: {duration(found.length_ns / 1e3)}", width)

    first, second = map(titled, (base, run), names)
    return [first._replace(legend={}), second._replace(legend={**first.legend, **second.legend})]


def _notes(found: Timeline, thread_count: int, marks: bool) -> Iterator[str]:
    if found.stretch.marked != Marked():
        what = ", ".join(filter(None, (*found.stretch.marked.parts, found.stretch.marked.op_name)))
        yield f"Highlighted: {what}." if marks else f"This stretch has none of: {what}."
    ends = [device["to_ns"] for device in found.devices if device["host"] == found.host]
    if max(ends) < found.length_ns:
        yield "Nothing was recorded after the last op. A last step is given the usual wait."
    if found.device_count > len(found.devices):
        yield f"These are {len(found.devices)} of {found.device_count:,} devices."
    if thread_count > _MOST_THREADS:
        yield f"These are the {_MOST_THREADS} busiest of the {thread_count} threads that launch work."
    if len({device["host"] for device in found.devices}) > 1:
        yield f"The calls are those of {found.host}. Each host's own clock places its devices."


def _calls(rows: list[Record], width: int) -> Iterator[Box]:
    """Each lies a row below the call that it runs inside."""
    open_until: list[int] = []
    for row in rows:
        while open_until and open_until[-1] <= row["from_ns"]:
            open_until.pop()
        about = f"{row['name']}: {duration(row['duration_ns'] / 1e3)}"
        if row["pieces"] > 1:
            about = f"{row['pieces']:,} short calls. The longest is {about}"
        yield Box(
            row["from_ns"] / width,
            row["to_ns"] / width,
            [Fill(_HOST_KINDS.get(row["activity"], f"host: {row['activity']}"))],
            about,
            _if_it_fits(row["name"], row["from_ns"] / width, row["to_ns"] / width),
            min(len(open_until), _MOST_ROWS - 1),
        )
        if row["slot"] is None:
            open_until.append(row["to_ns"])


def _recorded(device: Record, width: int, fill: Fill) -> list[Box]:
    """It lies behind the ops and gaps, so it shows the idle time that is not the host's doing."""
    start, end = device["from_ns"] / width, device["to_ns"] / width
    return [Box(start, end, [fill], _UNBLAMED)] if end > start else []


def _ops_and_gaps(rows: list[Record], width: int, marks: bool) -> list[Box]:
    """From the back: gaps, communication, the other ops, and then what is too short to see."""

    def fill(row: Record, share: float = 1) -> Fill:
        name = _MARKED_IDLE if row["is_marked"] and not row["is_op"] else row["kind"]
        return Fill(name, share, marks and not row["is_marked"])

    def long_box(row: Record) -> Box:
        name = row["name"] if row["is_op"] else ": ".join(filter(None, (row["kind"], row["name"])))
        kind = f" ({row['kind']})" if row["is_op"] else ""
        about = f"{name}{kind}: {duration((row['to_ns'] - row['from_ns']) / 1e3)}"
        op_name = row["name"] if row["is_op"] else None
        label = name.rpartition("/")[2] if row["is_op"] else name.removeprefix("idle: ")
        ends = row["from_ns"] / width, row["to_ns"] / width
        return Box(*ends, [fill(row)], about, _if_it_fits(label, *ends), op_name=op_name)

    def slot_box(own: list[Record]) -> Box:
        """Its bands have the shares of the time that its short ops and gaps take."""
        if len(own) == 1 and own[0]["pieces"] == 1:
            return long_box(own[0])
        start, end = min(row["from_ns"] for row in own), max(row["to_ns"] for row in own)
        whole = max(end - start, sum(row["time_ns"] for row in own))
        own.sort(key=lambda row: (not row["is_op"], row["kind"]))
        about = ", ".join(f"{row['kind']} {duration(row['time_ns'] / 1e3)}" for row in own)
        fills = [fill(row, row["time_ns"] / whole) for row in own]
        pieces = sum(row["pieces"] for row in own)
        return Box(start / width, end / width, fills, f"{pieces:,} short ops or gaps: {about}")

    long = [row for row in rows if row["slot"] is None]
    long.sort(key=lambda row: (row["is_op"], row["kind"] != "communication"))
    short = sorted((row for row in rows if row["slot"] is not None), key=itemgetter("slot"))
    boxes = [*map(long_box, long)]
    boxes += [slot_box(list(own)) for _, own in groupby(short, itemgetter("slot"))]
    strips = [
        box._replace(label="", is_strip=True)
        for box, row in zip(boxes, long, strict=False)
        if row["kind"] == "communication"
    ]
    return [*_without_covered_labels(boxes), *strips]


def _without_covered_labels(boxes: list[Box]) -> Iterator[Box]:
    for place, box in enumerate(boxes):
        label_end = min(box.end, box.start + _LABEL_WIDTH)
        is_covered = box.label and any(
            later.start < label_end and later.end > box.start for later in boxes[place + 1 :]
        )
        yield box._replace(label="") if is_covered else box


def _if_it_fits(label: str, start: float, end: float) -> str:
    return label if end - start >= _LEAST_LABELLED else ""
