"""One run's page."""

from ...analysis.overview import Overview
from ...tables import Table
from .. import of_run, of_steps, phrases, tiles
from ..blocks import Grid
from . import bars, parts, plots
from .markup import Content, document, tag

_TOP_ROWS, _NUMBERED = 20, 5


def page(overview: Overview) -> str:
    return document(overview.run.name, content(overview))


def content(overview: Overview) -> Content:
    facts, tables = overview.facts, overview.tables
    return [
        tag("h1", overview.run.name),
        parts.quiet(phrases.identity(facts), of_run.settings(overview)),
        parts.warnings(overview.warnings),
        tag("div.tiles", _tiles(overview)),
        parts.blocks(of_steps.mean_step(tables["step_parts"].records(), facts)),
        parts.blocks(of_steps.phases(tables["phases"].records())),
        _findings(overview),
        parts.blocks(of_steps.each_step(overview.steps_table, overview.left_out_table, facts)),
        _roofline(overview),
        parts.blocks(of_run.grids(overview, top=_TOP_ROWS)),
    ]


def _tiles(overview: Overview) -> Content:
    (peaks,), memories = overview.tables["peaks"].records(), overview.tables["memory"].records()
    found = tiles.of_run(overview.facts, peaks, memories)
    found += tiles.of_optimization(overview.tables["optimization_totals"].records())
    return [
        tag("div.tile", title, tag("b", figure), parts.quiet(note)) for title, figure, note in found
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
        parts.body(Grid(numbered, numbered.columns)),
    ]
