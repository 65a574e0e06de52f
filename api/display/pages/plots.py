"""Charts with two axes, as SVG."""

import math
from collections.abc import Sequence
from typing import Any

from .. import colours
from ..cells import amount, duration, quantity
from ..names import told_apart
from .markup import Content, Html, tag

Record = dict[str, Any]

_WIDTH, _LEFT, _RIGHT, _TOP = 1000, 92, 940, 14
_MOST_RUN_LABELS = 6


def roofline(points: Sequence[Record], peaks: Record, numbered: int) -> Html:
    """From the rows of `op_charts.roofline`, and one of `run_peaks`."""
    bottom = 340
    top_rate, bandwidth = peaks["peak_tflops"], peaks["peak_bandwidth_gbs"]
    # The roof turns where an op's FLOPs and its bytes take equally long.
    ridge = [(1e3 * top_rate / bandwidth, top_rate)] if top_rate and bandwidth else []
    places = [(point["flops_per_byte"], point["tflops"]) for point in points]
    across, up = (_decades(values) for values in zip(*places, *ridge, strict=True))

    def x(value: float) -> float:
        return _between(math.log10(value), across[0], across[-1], _LEFT, _RIGHT)

    def y(value: float) -> float:
        return _between(math.log10(value), up[0], up[-1], bottom, _TOP)

    drawn: list[Content] = [_level(y(10**n), amount(10 ** (n + 12), "FLOP/s")) for n in up]
    for n in across:
        drawn.append(tag("line.grid", x1=x(10**n), x2=x(10**n), y1=_TOP, y2=bottom))
        drawn.append(_text(f"{10**n:,g}", x(10**n), bottom + 16))
    drawn.append(_text("FLOPs per byte", (_LEFT + _RIGHT) / 2, bottom + 36))
    for turn, rate in ridge:
        start = max(10 ** across[0], turn * 10 ** up[0] / rate)
        corners = (start, rate * start / turn), (turn, rate), (10 ** across[-1], rate)
        drawn.append(tag("polyline.roof", points=" ".join(f"{x(a)},{y(b)}" for a, b in corners)))
    labels: list[tuple[float, float, list[str]]] = []
    for number, (point, place) in enumerate(zip(points, places, strict=True), 1):
        radius = 2.5 + 14 * math.sqrt(point["self_pct"] / 100)
        at = x(place[0]), y(place[1])
        about = f"{point['op_name']}: {duration(point['time_us'])}, {point['self_pct']:.1f}%"
        fill = colours.colour(point["op_class"] or "other")
        drawn.append(
            tag("circle", tag("title", about), cx=at[0], cy=at[1], r=radius, fill=fill, opacity=0.7)
        )
        if number <= numbered:
            _label(labels, at[0] + radius + 3, at[1] + 4, str(number))
    drawn += [_text(", ".join(texts), left, high, "start") for left, high, texts in labels]
    return _svg("Roofline", bottom + 44, drawn)


def history(runs: Sequence[Record], unit: str) -> Html:
    """From a history's rows that have a value. The axis starts at 0."""
    bottom = 200
    step = round_step(max(run["value"] for run in runs) / 4)
    steps = math.floor(max(run["value"] for run in runs) / step) + 1

    def x(place: float) -> float:
        return _between(place, -0.5, len(runs) - 0.5, _LEFT, _RIGHT)

    def y(value: float) -> float:
        return _between(value, 0, steps * step, bottom, _TOP)

    drawn: list[Content] = [_level(y(n * step), quantity(n * step, unit)) for n in range(steps + 1)]
    names = told_apart([run["name"] for run in runs], 20)
    every = math.ceil(len(runs) / _MOST_RUN_LABELS)
    for n, run in enumerate(runs):
        if run["level"] is not None:
            level = y(run["level"])
            drawn.append(tag("line.roof", x1=x(n - 0.5), x2=x(n + 0.5), y1=level, y2=level))
        if run["is_change_point"]:
            at = x(n - 0.5)
            drawn.append(tag("line", x1=at, x2=at, y1=_TOP, y2=bottom, stroke=colours.RED))
        about = tag("title", f"{run['name']}: {quantity(run['value'], unit)}")
        fill = colours.ORANGE if run["is_outlier"] else colours.BLUE
        drawn.append(tag("circle", about, cx=x(n), cy=y(run["value"]), r=4, fill=fill))
        if n % every == 0:
            drawn.append(_text(names[n], min(x(n), _WIDTH - 4 * len(names[n])), bottom + 18))
    return _svg("History", bottom + 28, drawn)


def _label(labels: list[tuple[float, float, list[str]]], x: float, y: float, text: str) -> None:
    """Labels that would overlap become one."""
    for left, high, texts in labels:
        if abs(left - x) < 12 + 16 * len(texts) and abs(high - y) < 11:
            texts.append(text)
            return
    labels.append((x, y, [text]))


def _decades(values: Sequence[float]) -> range:
    """The powers of ten around the values, with some room."""
    least, most = math.log10(min(values)), math.log10(max(values))
    return range(math.floor(least - 0.1), math.ceil(most + 0.1) + 1)


def round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least or 1))
    return next(times * power for times in (1, 2, 5, 10) if times * power >= least)


def _between(value: float, least: float, most: float, start: float, end: float) -> float:
    return round(start + (value - least) / (most - least) * (end - start), 1)


def _level(y: float, label: str) -> Content:
    return [
        tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y),
        _text(label, _LEFT - 8, y + 4, "end"),
    ]


def _text(text: str, x: float, y: float, anchor: str = "middle") -> Html:
    return tag("text", text, x=x, y=y, text_anchor=anchor)


def _svg(name: str, height: int, drawn: Content) -> Html:
    return tag("svg", drawn, viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=name)
