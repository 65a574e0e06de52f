"""What a result says, as paragraphs and tables that a terminal, Markdown or HTML can draw."""

from collections.abc import Sequence
from typing import NamedTuple

from ..tables import Table
from . import cells, trees

# These tell rows apart only where they vary.
_PLACES = ("side", "host")


class Prose(NamedTuple):
    lines: Sequence[str]
    title: str = ""


class Column(NamedTuple):
    name: str
    heading: str
    texts: list[str]
    is_numeric: bool


class Grid(NamedTuple):
    table: Table
    shown: Sequence[str] | None = None
    """The columns to show, of which those that hold nothing are left out. None shows all."""
    spare: Sequence[str] = ()
    """Those that a narrow terminal can do without, the most useful first. Names in one
    string come and go together."""
    units: bool = True
    tree: str | None = None
    """A column of paths, in which each row follows its parent."""
    title: str = ""
    left_out: str = ""
    """What the rows leave out, as in `3 more rows`."""
    way_to_all: str = ""
    """How a command shows that too."""

    def columns(self, *, indented: bool = True) -> list[Column]:
        found = []
        for index in self._picked():
            name, values = self.table.columns[index], [row[index] for row in self.table.rows]
            texts = [
                cells.printable(cells.readable(name, v) if self.units else cells.rounded(v))
                for v in values
            ]
            if name == self.tree and indented:
                texts = trees.indented(texts)
            heading = cells.printable(cells.heading(name) if self.units else name)
            found.append(Column(name, heading, texts, any(map(cells.is_number, values))))
        return found

    def spare_of(self, columns: Sequence[Column]) -> list[list[Column]]:
        alike = [c for c in columns if self.shown and c.name in _PLACES and len({*c.texts}) == 1]
        return [*([c for c in columns if c.name in names.split()] for names in self.spare), alike]

    def note(self) -> str:
        """What is left out, for one who can run commands."""
        return self.left_out and "; ".join(filter(None, (self.left_out, self.way_to_all))) + "."

    def _picked(self) -> Sequence[int]:
        if self.shown is None:
            return range(len(self.table.columns))
        indexes, rows = [self.table.columns.index(name) for name in self.shown], self.table.rows
        return [i for i in indexes if any(row[i] not in (None, {}) for row in rows)] or indexes


Block = Prose | Grid


def first(grid: Grid, top: int, noun: str = "row", way_to_all: str = "") -> Grid:
    """Its `top` rows, or all for 0, with a count of the rest."""
    shown = grid.table.head(top)
    if shown is grid.table:
        return grid
    left_out = more(grid.table.height - shown.height, noun)
    return grid._replace(table=shown, left_out=left_out, way_to_all=way_to_all)


def more(count: int, noun: str) -> str:
    return cells.counted(count, f"more {noun}") if count else ""
