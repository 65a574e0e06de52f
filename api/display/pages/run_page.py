"""One run's page."""

from ...analysis.overview import Overview
from ...tables import Table
from .. import cells, of_run, phrases, tiles
from ..blocks import Grid
from . import bars, parts, plots
from .markup import Content, document, tag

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
    (peaks,), memories = overview.tables["peaks"].records(), overview.tables["memory"].records()
    return [
        tag("div.tile", title, tag("b", figure), parts.quiet(note))
        for title, figure, note in tiles.of_run(overview.facts, peaks, memories)
    ]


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
        tag("div.card", tag("p", phrases.finding(row, basis)), parts.quiet(row["advice"] or ""))
        for row in overview.tables["findings"].records()
    ]
    return [tag("h2", "Findings"), cards or tag("p", "No rule found anything to look at.")]


def _roofline(overview: Overview) -> Content:
    points, (peaks,) = overview.roofline_table.records(), overview.tables["peaks"].records()
    if not points:
        return ""
    told = phrases.roofline(points[0], peaks)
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
