"""Prints results on stdout in the format asked for, and messages on stderr."""

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ...api.display import cells
from ...api.tables import Table

_NARROWEST_TEXT = 16


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"


@dataclass(frozen=True)
class Printer:
    format: Format
    pretty: bool = False

    @property
    def is_for_people(self) -> bool:
        return self.format in (Format.TABLE, Format.MARKDOWN)

    def table(
        self, table: Table, shown: Sequence[str] | None = None, *, units: bool = True
    ) -> None:
        """People see the `shown` columns that hold anything; programs get every column."""
        if self.format == Format.JSON:
            self.json(table.records())
        elif self.format == Format.CSV:
            sys.stdout.write(cells.to_csv(table, pretty=self.pretty))
        else:
            picked = range(len(table.columns)) if shown is None else _filled(table, shown)
            columns = [_Column.of(table, index, units) for index in picked]
            draw = _markdown_lines if self.format == Format.MARKDOWN else _terminal_lines
            print("\n".join(draw(columns)))

    def json(self, value: Any) -> None:
        print(json.dumps(cells.json_ready(value), indent=2, ensure_ascii=not prints_unicode()))

    def text(self, line: str = "") -> None:
        """A line of prose, which only the formats for people have."""
        if self.format == Format.MARKDOWN:
            print(cells.markdown(line) + "  " * bool(line))
        elif self.format == Format.TABLE:
            print(cells.printable(line))

    def texts(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.text(line)

    def title(self, line: str) -> None:
        if self.format == Format.MARKDOWN:
            print(f"### {cells.markdown(line)}\n")
        elif self.format == Format.TABLE:
            print(_bold(cells.printable(line)))

    def warnings(self, messages: Iterable[str]) -> None:
        """Markdown is pasted elsewhere, so its warnings travel with it."""
        for message in messages:
            if self.format == Format.MARKDOWN:
                print(f"\n> **Warning:** {cells.markdown(message)}")
            else:
                say(f"Warning: {message}")


def prints_unicode() -> bool:
    return (sys.stdout.encoding or "utf").lower().startswith("utf")


def say(message: str) -> None:
    sys.stdout.flush()
    print("\n".join(map(cells.printable, message.split("\n"))), file=sys.stderr)


@dataclass
class _Column:
    heading: str
    texts: list[str]
    is_numeric: bool

    @classmethod
    def of(cls, table: Table, index: int, units: bool) -> "_Column":
        name = table.columns[index]
        values = [row[index] for row in table.rows]
        return cls(
            cells.heading(name) if units else name,
            [cells.readable(name, value) if units else cells.rounded(value) for value in values],
            any(map(cells.is_number, values)),
        )


def _filled(table: Table, shown: Sequence[str]) -> list[int]:
    indexes = [table.columns.index(name) for name in shown]
    return [i for i in indexes if any(row[i] not in (None, {}) for row in table.rows)] or indexes


def _markdown_lines(columns: list[_Column]) -> list[str]:
    rows = zip(*([cells.markdown(t) for t in (c.heading, *c.texts)] for c in columns), strict=True)
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|" + "|".join("---:" if c.is_numeric else "---" for c in columns) + "|")
    return lines


def _terminal_lines(columns: list[_Column]) -> list[str]:
    from rich.cells import cell_len

    texts = [[cells.printable(t) for t in (c.heading, *c.texts)] for c in columns]
    widths = [max(map(cell_len, column)) for column in texts]
    if sys.stdout.isatty():
        _narrow(widths, [not column.is_numeric for column in columns])
    lines = []
    for row in zip(*texts, strict=True):
        wrapped = [_wrap(text, width) for text, width in zip(row, widths, strict=True)]
        for depth in range(max(map(len, wrapped))):
            parts = []
            for pieces, width, column in zip(wrapped, widths, columns, strict=True):
                piece = pieces[depth] if depth < len(pieces) else ""
                padding = " " * (width - cell_len(piece))
                parts.append(padding + piece if column.is_numeric else piece + padding)
            lines.append("  ".join(parts).rstrip())
    return [_bold(lines[0]), *lines[1:]]


def _narrow(widths: list[int], can_wrap: list[bool]) -> None:
    """Takes from the widest text until the table fits the terminal."""
    excess = sum(widths) + 2 * (len(widths) - 1) - shutil.get_terminal_size().columns
    for _ in range(excess):
        widest = max(range(len(widths)), key=lambda i: widths[i] * can_wrap[i])
        if can_wrap[widest] and widths[widest] > _NARROWEST_TEXT:
            widths[widest] -= 1


def _wrap(text: str, width: int) -> list[str]:
    """Breaks after a space or a slash, so that an op's path stays readable."""
    pieces = []
    while len(text) > width:
        cut = max(text.rfind(mark, width // 3, width) for mark in " /") + 1 or width
        pieces.append(text[:cut])
        text = text[cut:]
    return [*pieces, text]


def _bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if sys.stdout.isatty() else text
