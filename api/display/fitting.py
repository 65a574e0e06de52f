"""Fits a table to a terminal's width.

Spare columns go first, and then long texts are shortened. A number is never cut: if the columns
still do not fit, the rest of them follow in another table.
"""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from .blocks import Column, Grid
from .cells import shortened
from .names import told_apart

_GAP = 2
_NAMES = ("op_name", "hlo_op", "display_name", "name", "scope", "layer", "user_source")
_PROSE = ("description", "meaning", "reason", "detail")  # wrapped, as every word of it counts
_LONGEST_HEADING = 12  # that stays on one line
_LEAST_NAME, _LEAST_TEXT = 23, 16
# A spare column is shown only if names keep this share of the width, and other texts this width.
_NAME_SHARE, _AMPLE_TEXT = 0.4, 24


class Fitted(NamedTuple):
    lines: list[str]
    headings: set[int]
    """The numbers of the lines that hold headings."""
    dropped: list[str]
    is_cut: bool


def fit(grid: Grid, room: int | None) -> Fitted:
    """With no `room` given, the table is whole."""
    columns = grid.columns()
    if not columns:
        return Fitted([], set(), [], False)
    layout = _Layout(columns, room)
    kept = layout.without_spare(grid.spare_of(columns))
    lines: list[str] = []
    headings: set[int] = set()
    is_cut = False
    for panel in layout.panels(kept):
        widths = layout.widths(panel)
        lines += [""] if lines else []
        start = len(lines)
        # A heading of one line sits on the lowest.
        stacks = [_wrapped(c.heading, width)[::-1] for c, width in zip(panel, widths, strict=True)]
        lines += _lines(stacks, panel, widths)[::-1]
        headings |= set(range(start, len(lines)))
        for row in zip(*map(_cells, panel, widths), strict=True):
            lines += _lines(row, panel, widths)
        is_cut |= any(
            c.name not in _PROSE and layout.text_width(c) > width
            for c, width in zip(panel, widths, strict=True)
        )
    return Fitted(lines, headings, [c.heading for c in columns if c not in kept], is_cut)


class _Layout:
    def __init__(self, columns: list[Column], room: int | None) -> None:
        self.columns = columns
        self._text_widths = {id(c): max(map(_width, c.texts), default=0) for c in columns}
        self.room = room or _total([self._whole(c) for c in columns])
        texts = [c for c in columns if not c.is_numeric]
        named = [c for name in _NAMES for c in texts if c.name == name]
        self.key = next(iter(named or texts), None)
        """The column that says what a row is."""

    def text_width(self, column: Column) -> int:
        return self._text_widths[id(column)]

    def without_spare(self, spare: list[list[Column]]) -> list[Column]:
        ample = int(_NAME_SHARE * self.room), _AMPLE_TEXT
        for count in range(len(spare), -1, -1):
            kept = [c for c in self.columns if not any(c in group for group in spare[count:])]
            if _total([self._least(c, *ample) for c in kept]) <= self.room:
                break
        return kept

    def panels(self, columns: list[Column]) -> list[list[Column]]:
        """The tables to print one under the other. Each repeats the key."""
        found: list[list[Column]] = [[]]
        for column in columns:
            if found[-1] and _total([self._least(c) for c in (*found[-1], column)]) > self.room:
                found.append([c for c in found[-1] if c is self.key])
            found[-1].append(column)
        return found

    def widths(self, panel: list[Column]) -> list[int]:
        """Room to spare goes to the narrowest text, the key counting half, and then to headings."""
        widths = [self._least(c) for c in panel]
        for _ in range(self.room - _total(widths)):
            if short := [n for n, c in enumerate(panel) if widths[n] < self.text_width(c)]:
                widths[min(short, key=lambda n: widths[n] / (1 + (panel[n] is self.key)))] += 1
        for n, column in enumerate(panel):
            if self._whole(column) - widths[n] <= self.room - _total(widths):
                widths[n] = self._whole(column)
        return widths

    def _whole(self, column: Column) -> int:
        return max(self.text_width(column), _width(column.heading), 1)

    def _least(self, column: Column, name: int = 0, text: int = 0) -> int:
        most = max(name, _LEAST_NAME) if column is self.key else max(text, _LEAST_TEXT)
        is_exact = column.is_numeric or column.name.endswith("_at")
        width = self.text_width(column) if is_exact else min(self.text_width(column), most)
        words = column.heading.replace(" %", "_%").split()
        if len(column.heading) <= _LONGEST_HEADING:
            words = [column.heading]
        return max(width, min(max(map(_width, words), default=0), self.room // 3), 1)


def _cells(column: Column, width: int) -> list[list[str]]:
    if column.name in _PROSE:
        return [_wrapped(text, width) for text in column.texts]
    texts = column.texts
    for letters in range(width, 3, -1):  # fewer than `width`, if some are two cells wide
        if max(map(_width, texts), default=0) <= width:
            break
        if column.name == "shape":  # which, unlike a name, says most at its start
            texts = [shortened(text, letters, letters - 1) for text in column.texts]
        else:
            texts = told_apart(column.texts, letters)
    return [[text] for text in texts]


def _wrapped(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    letters = max(width * len(text) // _width(text), 1)
    # A % stays with the word before it.
    return [line.replace("\0", " ") for line in textwrap.wrap(text.replace(" %", "\0%"), letters)]


def _lines(row: Sequence[list[str]], panel: list[Column], widths: list[int]) -> list[str]:
    lines = []
    for pieces in zip_longest(*row, fillvalue=""):
        parts = []
        for piece, column, width in zip(pieces, panel, widths, strict=True):
            padding = " " * (width - _width(piece))
            parts.append(padding + piece if column.is_numeric else piece + padding)
        lines.append((" " * _GAP).join(parts).rstrip())
    return lines


def _total(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
