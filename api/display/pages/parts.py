"""Draws blocks, charts and warnings as HTML."""

import re
from collections.abc import Iterable

from ..blocks import Block, Column, Grid, Prose
from ..charts import Bars, Chart, Lanes, StepBars, Waterfall
from ..names import told_apart
from . import bars, lanes
from .markup import Content, Html, tag

_LONG = 20  # letters, from which a cell may wrap
_LONGEST = 160  # as a kernel's name may run to thousands


def blocks(found: Iterable[Block | Chart]) -> Content:
    return [[_heading(each.title), body(each)] for each in found]


def body(block: Block | Chart) -> Content:
    """All but its title."""
    match block:
        case Prose():
            return paragraphs(block.lines)
        case Grid():
            return _grid(block)
        case Bars():
            return [bars.stacked(block), quiet(block.note)]
        case Waterfall():
            return bars.waterfall(block)
        case StepBars():
            return [bars.of_steps(block), quiet(*block.notes)]
        case Lanes():
            return [lanes.draw(block), quiet(*block.notes)]


def paragraphs(lines: Iterable[str]) -> Content:
    return [tag("p", line) for line in lines]


def quiet(*lines: str) -> Content:
    return [tag("p.quiet", line) for line in lines if line]


def warnings(messages: Iterable[str]) -> Content:
    return [tag("div.card.warning", tag("b", "Warning: "), message) for message in messages]


def _grid(shown: Grid) -> Content:
    columns = shown.columns()
    headings = [
        tag("th.number" if c.is_numeric else "th", c.heading.replace(" %", "\N{NO-BREAK SPACE}%"))
        for c in columns
    ]
    rows = [tag("tr", row) for row in zip(*map(_cells, columns), strict=True)]
    return [table(headings, rows), quiet(shown.left_out and f"{shown.left_out}.")]


def table(headings: Content, rows: Content) -> Html:
    return tag("div.scroll", tag("table", tag("thead", tag("tr", headings)), tag("tbody", rows)))


def text_cells(texts: list[str]) -> list[Html]:
    """The whole of a text that is cut is its tooltip."""
    return [
        tag("td.long", _breakable(short), title=None if short == text else text)
        if len(text) > _LONG
        else tag("td", text)
        for text, short in zip(texts, told_apart(texts, _LONGEST), strict=True)
    ]


def _breakable(path: str) -> Content:
    """A browser does not break a line after a slash unless told that it may."""
    return [(part, Html("<wbr>")) for part in re.split("(?<=/)", path)]


def _cells(column: Column) -> list[Html]:
    if column.is_numeric:
        return [tag("td.number", text) for text in column.texts]
    return text_cells(column.texts)


def _heading(title: str) -> Content:
    return tag("h2", title) if title else ""
