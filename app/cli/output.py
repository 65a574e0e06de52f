"""Prints results on stdout in the format asked for, and messages on stderr."""

import io
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from ...api.display import cells, texts
from ...api.display.blocks import Block, Grid
from ...api.tables import Table


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"


class Printer:
    def __init__(self, format: Format, pretty: bool = False, wide: bool = False) -> None:
        self.format, self.pretty, self.wide = format, pretty, wide
        self._terminal = texts.Terminal(None if wide else _width(), _bold)

    @property
    def is_for_people(self) -> bool:
        return self.format in (Format.TABLE, Format.MARKDOWN)

    def table(
        self,
        table: Table,
        shown: Sequence[str] | None = None,
        spare: Sequence[str] = (),
        *,
        units: bool = True,
    ) -> None:
        """JSON and CSV have every column. In the other formats, the arguments are those of a
        `Grid`."""
        if self.format == Format.JSON:
            self.json(table.records())
        elif self.format == Format.CSV:
            sys.stdout.write(
                cells.to_csv(table, pretty=self.pretty, for_terminal=sys.stdout.isatty())
            )
        else:
            self.blocks(Grid(table, shown, spare, units))

    def blocks(self, *blocks: Block) -> None:
        """Prints nothing in JSON and CSV."""
        if self.format == Format.MARKDOWN:
            print(texts.markdown(blocks))
        elif self.format == Format.TABLE:
            print(self._terminal.draw(blocks))

    def say_what_was_cut(self) -> None:
        if self._terminal.is_cut:
            dropped = [*dict.fromkeys(self._terminal.dropped)]
            named = ", ".join(dropped) if len(dropped) < 4 else f"{len(dropped)} more columns"
            say(f"Cut to fit; --wide shows all{f', with {named}' if dropped else ''}.")

    def json(self, value: Any) -> None:
        print(cells.to_json(value, ascii_only=not prints_unicode()))

    def text(self, line: str = "") -> None:
        """A line of prose, which only the formats for people have."""
        if self.format == Format.MARKDOWN:
            print(cells.markdown(line) + ("  " if line else ""))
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
    print(cells.message(message), file=sys.stderr)


class _QuietPipe(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def ignore_broken_pipes() -> None:
    """Lets a command finish with its own exit status when a reader such as `head` closes the
    pipe."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = io.BufferedWriter(_QuietPipe(stream.fileno(), "w", closefd=False))
            setattr(
                sys,
                name,
                io.TextIOWrapper(
                    pipe, stream.encoding, stream.errors, line_buffering=name == "stderr"
                ),
            )


def _width() -> int | None:
    """None for a pipe or a file, whose reader may search for a whole name, unless COLUMNS is set."""
    if sys.stdout.isatty() or os.environ.get("COLUMNS"):
        return shutil.get_terminal_size().columns
    return None


def _bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if sys.stdout.isatty() else text
