"""One run's page."""

import re

from ...analysis.overview import Overview
from ...tables import Table
from .. import cells, of_run, phrases
from ..blocks import Grid
from . import bars, parts, plots
from .markup import Content, Html, document, tag

_TOP_ROWS, _NUMBERED = 20, 5


def page(overview: Overview) -> str:
    return document(overview.run.name, content(overview))


def content(overview: Overview) -> Content:
    return [
        tag("h1", overview.run.name),
        parts.quiet(phrases.identity(overview.facts), of_run.settings(overview)),
        parts.warnings(overview.warnings),
        tag("div.tiles", _tiles(overview)),
        _step_parts(overview),
        _findings(overview),
        _roofline(overview),
        parts.blocks(of_run.grids(overview, top=_TOP_ROWS)),
    ]


def _tiles(overview: Overview) -> Content:
    facts, tables = overview.facts, overview.tables
    tiles = []
    if lines := of_run.steps(overview):
        label = "Busy time" if facts["step_time_us"] is None else "Step time"
        time = cells.duration(facts["step_time_us"] or facts["busy_time_us"])
        tiles.append(_tile(label, time, lines))
    if lines := phrases.throughput(facts):
        tiles.append(_tile("Throughput", f"{cells.rate(facts['items_per_second'])} items/s", lines))
    if not tables["device_time"].rows:  # a report or a plan, which has neither of the rest
        return tiles
    lines = phrases.utilization(facts, tables["peaks"].records()[0])
    if share := facts["flops_utilization_pct"]:
        lines = lines or ["Of the peak rate, while the devices were busy."]
        tiles.append(_tile("Utilisation", f"{share:.3g}%", lines))
    elif rate := facts["achieved_tflops"]:
        lines = lines or ["The peak of the device is not known."]
        tiles.append(_tile("Rate per device", cells.readable("achieved_tflops", rate), lines))
    else:
        tiles.append(_tile("Utilisation", "Unknown", lines or ["Too few ops have known FLOPs."]))
    if lines := phrases.peak_memory(tables["memory"].records()):
        least = "≥ " * (facts["memory_source"] == "program")
        size = least + cells.amount(facts["peak_memory_bytes"], "B")
        return [*tiles, _tile("Peak memory", size, lines)]
    return [*tiles, _tile("Peak memory", "Unknown", ["The capture does not record it."])]


def _tile(label: str, figure: str, lines: list[str]) -> Html:
    told = (re.sub("^(Utilisation|Throughput|Peak memory): ", "", line) for line in lines)
    return tag("div.tile", label, tag("b", figure), parts.quiet(*told))


def _step_parts(overview: Overview) -> Content:
    rows = overview.tables["step_parts"].records()
    if not rows:
        return ""
    texts = {}
    for row in rows:
        share = f"{row['share_pct']:.1f}%" if row["share_pct"] >= 0.1 else "<0.1%"
        size = share if row["time_us"] is None else f"{cells.duration(row['time_us'])} ({share})"
        texts[row["part"]] = f"{row['part']} {size}"
    return [
        tag("h2", phrases.step_parts_title(rows, overview.facts["step_basis"])),
        bars.stack((row["part"], row["share_pct"], texts[row["part"]]) for row in rows),
        bars.legend(texts),
        parts.quiet("From the compute plan. No op was timed." * rows[0]["is_estimate"]),
    ]


def _findings(overview: Overview) -> Content:
    if not overview.tables["device_time"].rows:
        return ""
    basis = overview.facts["step_basis"]
    cards = [
        tag("div.card", tag("p", phrases.finding(row, basis)), parts.quiet(row["advice"]))
        for row in overview.tables["findings"].records()
    ]
    return [tag("h2", "Findings"), cards or tag("p", "No rule found anything to look at.")]


def _roofline(overview: Overview) -> Content:
    points, (peaks,) = overview.roofline_table.records(), overview.tables["peaks"].records()
    if not points:
        return ""
    told = (
        "Each dot is an instruction whose FLOPs and bytes are known, sized by its time. "
        f"Together they take {points[0]['drawn_pct']:.0f}% of the ops' time."
    )
    if left_out := points[0]["left_out"]:
        told += f" Left out: {left_out:,} that are shorter or hardly compute."
    if peaks["peak_tflops"] and peaks["peak_bandwidth_gbs"]:
        bandwidth = cells.amount(1e9 * peaks["peak_bandwidth_gbs"], "B/s")
        rate = cells.amount(1e12 * peaks["peak_tflops"], "FLOP/s")
        told += f" The line is the device's limit: {bandwidth}, and {rate} for 16-bit operands."
    else:
        told += " No limit is drawn, because the device's peaks are not known."
    shown = ["op_name", "hlo_op", "time_us", "self_pct", "bound_by", "roofline_pct"]
    numbered = Table(
        ["dot", *shown, "flop_rate_gflops"],
        [
            (number, *(point[column] for column in shown), 1e3 * point["tflops"])
            for number, point in enumerate(points[:_NUMBERED], 1)
        ],
    )
    classes = [point["op_class"] or "other" for point in points]
    return [
        tag("h2", "Roofline"),
        parts.quiet(told),
        plots.roofline(points, peaks, _NUMBERED),
        bars.legend({name: name for name in classes}),
        parts.grid(Grid(numbered, numbered.columns)),
    ]
