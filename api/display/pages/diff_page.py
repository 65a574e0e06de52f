"""A diff's page."""

from ...analysis.diff import Diff
from ...tables import Table
from .. import of_changes, phrases
from ..blocks import Grid
from . import parts
from .markup import Content, document, tag

_HEADINGS = {"slower": "h1.bad", "faster": "h1.good"}


def page(result: Diff, classes: Table, top: int) -> str:
    """`classes` are the rows of the same diff by class."""
    return document(phrases.pair(result), content(result, top, _classes(result, classes)))


def content(result: Diff, top: int, classes: Content = "") -> Content:
    return [
        tag("p", phrases.pair(result)),
        tag(_HEADINGS.get(result.verdict, "h1"), phrases.headline(result)),
        [tag("div.card", cause) for cause in phrases.causes(result)],
        parts.paragraphs(phrases.beside_headline(result)),
        parts.warnings(result.warnings),
        parts.blocks(of_changes.judged_grids(result, top)),
        parts.blocks([of_changes.waterfall(result, result.table)]),
        classes,
        parts.blocks(of_changes.explaining_grids(result, top)),
    ]


def _classes(result: Diff, classes: Table) -> Content:
    shown = ["name", "base_us", "new_us", "delta_us", "change_pct"]
    grids = [Grid(classes, shown)] if classes.rows != result.table.rows else []
    return parts.blocks([of_changes.class_bars(result, classes), *grids])
