"""Draws blocks as plain text or as Markdown."""

import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from . import cells, fitting
from .blocks import Block, Grid, Prose

_HANGING = re.compile(r" *(\d+\. )?")
_BEFORE_UNIT = re.compile(r"(?<=\d) (?=[mµn]?s\b|[kMGTPE]?(B|FLOP)\b)")


@dataclass
class Terminal:
    """It notes what it cut to fit `width`. With None, it cuts and wraps nothing."""

    width: int | None = None
    bold: Callable[[str], str] = str
    dropped: list[str] = field(default_factory=list)
    is_cut: bool = False

    def draw(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join("\n".join(self._lines(block)) for block in blocks)

    def _lines(self, block: Block) -> list[str]:
        if isinstance(block, Prose):
            return [*map(self.bold, self._wrapped(block.title)), *self._wrapped(*block.lines)]
        fitted = fitting.fit(block, self.width)
        self.dropped += fitted.dropped
        self.is_cut |= fitted.is_cut or bool(fitted.dropped)
        return [
            *self._wrapped(block.title and f"{block.title}:"),
            *(self.bold(t) if n in fitted.headings else t for n, t in enumerate(fitted.lines)),
            *self._wrapped(block.note()),
        ]

    def _wrapped(self, *lines: str) -> list[str]:
        texts = [cells.printable(line) for line in lines if line]
        if self.width is None:
            return texts
        return [piece for text in texts for piece in _at_spaces(text, self.width)]


def _at_spaces(text: str, width: int) -> list[str]:
    """Names and paths stay whole, so that they can be copied, and a unit stays with its number."""
    hanging = _HANGING.match(text)
    indent = " " * (len(hanging[0]) if hanging and hanging[0] else 2)
    wrapper = textwrap.TextWrapper(
        width, "", indent, break_long_words=False, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in wrapper.wrap(_BEFORE_UNIT.sub("\0", text))]


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(part for block in blocks for part in _paragraphs(block) if part)


def _paragraphs(block: Block) -> list[str]:
    title = cells.markdown(block.title)
    if isinstance(block, Prose):
        return [title and f"### {title}", "  \n".join(map(cells.markdown, block.lines))]
    return [title and f"{title}:", _markdown_table(block), cells.markdown(block.note())]


def _markdown_table(grid: Grid) -> str:
    columns = grid.columns(indented=False)  # Markdown would drop the spaces
    rows = zip(*([cells.markdown(t) for t in (c.heading, *c.texts)] for c in columns), strict=True)
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|" + "|".join("---:" if c.is_numeric else "---" for c in columns) + "|")
    return "\n".join(lines)
