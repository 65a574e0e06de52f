"""A timeline, made of boxes."""

import math
from itertools import accumulate

from ...units import TIME_UNITS
from .. import colours
from ..cells import shortened
from ..charts import Box, Fill, Lane, Lanes
from .bars import legend
from .markup import Content, Html, tag
from .plots import round_step

_DEVICE_PIXELS, _ROW_PIXELS = 30, 17
_LONGEST_TOOLTIP = 300


def draw(chart: Lanes) -> Content:
    rows = [[tag("div", lane.label, title=lane.label), _lane(lane)] for lane in chart.lanes]
    return [
        tag(
            "div.lanes",
            [tag("div"), _axis(chart), rows],
            data_start_us=repr(chart.start_us),
            data_length_us=repr(chart.length_us),
        ),
        legend(chart.legend),
    ]


def _axis(chart: Lanes) -> Html:
    gap = round_step(chart.length_us / 10)
    end_us = chart.start_us + chart.length_us
    unit, size = next((each for each in TIME_UNITS if end_us >= 2 * each[1]), TIME_UNITS[-1])
    digits = max(0, -math.floor(math.log10(gap / size) + 1e-9))
    ticks = [
        tag(
            "span",
            f"{n * gap / size:,.{digits}f} {unit}",
            style=f"left: {100 * (n * gap - chart.start_us) / chart.length_us:.2f}%",
        )
        for n in range(math.ceil(chart.start_us / gap), math.ceil((end_us - gap / 2) / gap))
    ]
    return tag("div.axis", ticks)


def _lane(lane: Lane) -> Html:
    rows = 1 + max((box.row for box in lane.boxes), default=0)
    height = _DEVICE_PIXELS if lane.is_device else rows * _ROW_PIXELS
    kind = "div.lane.device" if lane.is_device else "div.lane.thread"
    return tag(kind, map(_box, lane.boxes), style=f"height: {height}px")


def _box(box: Box) -> Html:
    place = f"left:{100 * box.start:.3f}%;width:{100 * (box.end - box.start):.3f}%;"
    if box.row:
        place += f"top:{box.row * _ROW_PIXELS}px;"
    first = box.fills[0]
    if first.share == 1:
        look = colours.style(first.name, is_faint=first.is_faint)
    else:
        ends = [0, *accumulate(100 * fill.share for fill in box.fills)]
        bands = (
            f"{_colour(f)} {a:.0f}% {b:.0f}%"
            for f, a, b in zip(box.fills, ends, ends[1:], strict=False)
        )
        look = f"background:linear-gradient({','.join(bands)},#0000 0)"
    return tag(
        "i.strip" if box.is_strip else "i",
        box.label,
        style=place + look,
        title=shortened(box.about, _LONGEST_TOOLTIP),
        data_op=box.op_name,
    )


def _colour(fill: Fill) -> str:
    return colours.colour(fill.name, is_faint=fill.is_faint)
