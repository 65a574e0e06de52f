"""Runs a read-only query, and adds hints to DuckDB's errors."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import duckdb

from . import catalog
from .connections import Connection
from .errors import QueryError
from .suggestions import suggestion

if TYPE_CHECKING:
    import polars
    import pyarrow

Parameters = Sequence[object] | Mapping[str, object]

# Arrow's own `take` imports its compute functions, which is slower than picking this many rows.
_FEW_ROWS = 1000

_EXPLAIN = re.compile(r"\s*EXPLAIN\s+(ANALYZE\s+)?", re.IGNORECASE)
_MISSING_VIEW = re.compile(r'Table (?:Function )?with name "?([^\s"]+)"? does not exist')
_MISSING_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "([^"]+)"')


@dataclass(frozen=True)
class Query:
    text: str
    parameters: Parameters = ()

    def inlined(self) -> str:
        """The query with its parameters written in, to be pasted elsewhere."""
        values = list(self.parameters)
        remaining = iter(values)
        return re.sub(
            r"'(?:[^']|'')*'|\?|\$(\d+)",
            lambda mark: (
                mark[0]
                if mark[0].startswith("'")
                else _literal(values[int(mark[1]) - 1] if mark[1] else next(remaining))
            ),
            self.text,
        )


@dataclass(frozen=True)
class Table:
    """A result as plain Python values, for callers that should not pay for a dataframe."""

    columns: list[str]
    rows: list[tuple[Any, ...]]

    @property
    def height(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> list[Any]:
        index = self.columns.index(name)
        return [row[index] for row in self.rows]

    def take(self, indexes: Iterable[int]) -> "Table":
        return Table(self.columns, [self.rows[index] for index in indexes])

    def head(self, count: int) -> "Table":
        """The first rows, or all for 0."""
        return self.take(range(count)) if 0 < count < self.height else self

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def frame(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.rows, self.columns, orient="row", infer_schema_length=None)


class LongTable(Table):
    """Stays in Arrow until `rows` is read, so that a column or a few rows cost little."""

    def __init__(self, data: "pyarrow.Table") -> None:
        object.__setattr__(self, "columns", data.column_names)
        self._data = data

    @cached_property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*map(self.column, self.columns), strict=True))

    @property
    def height(self) -> int:
        return len(self._data)

    def column(self, name: str) -> list[Any]:
        return list(self._data[name].to_pylist())

    def take(self, indexes: Iterable[int]) -> Table:
        picked = list(indexes)
        if len(picked) > _FEW_ROWS:
            return LongTable(self._data.take(picked))
        rows = [tuple(cells[index].as_py() for cells in self._data.columns) for index in picked]
        return Table(self.columns, rows)


def _literal(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if value is None:
        return "NULL"
    return str(value) if isinstance(value, int | float) else catalog.quote(str(value))


def fetch(connection: Connection, query: Query) -> Table:
    with explained_errors(connection, query.text):
        result = connection.execute(query.text, query.parameters)
        return Table([column[0] for column in result.description], result.fetchall())


def fetch_long(connection: Connection, query: Query) -> Table:
    """For text and numbers, in enough rows to pay for importing Arrow."""
    with explained_errors(connection, query.text):
        relation = connection.sql(query.text, params=query.parameters or None)
        return LongTable(relation.to_arrow_table())


def fetch_frame(connection: Connection, query: Query) -> "polars.DataFrame":
    with explained_errors(connection, query.text):
        frame: polars.DataFrame = connection.sql(query.text, params=query.parameters or None).pl()
    return frame


def require_read_only(connection: Connection, text: str) -> None:
    with explained_errors(connection, text):
        explained = _EXPLAIN.match(text)
        statements = connection.extract_statements(text[explained.end() :] if explained else text)
    kinds = [statement.type.name for statement in statements]
    if not kinds:
        raise QueryError("There is no query to run.")
    # DuckDB expands a PIVOT into several statements, so sqlglot is asked about those.
    if kinds == ["SELECT"] or ("pivot" in text.lower() and is_one_query(text)):
        return
    if len(kinds) > 1:
        raise QueryError("Give one read-only query at a time.")
    raise QueryError(f"Queries are read-only: {kinds[0]} statements are not run.")


def is_one_query(text: str) -> bool:
    import sqlglot
    from sqlglot import exp

    try:
        parsed = [each for each in sqlglot.parse(text, dialect="duckdb") if each is not None]
    except sqlglot.errors.SqlglotError:
        return False
    return (
        len(parsed) == 1
        and isinstance(parsed[0], exp.Query | exp.Pivot)
        and parsed[0].find(exp.DML, exp.DDL, exp.Command, exp.Into) is None
    )


@contextmanager
def explained_errors(connection: Connection, text: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise QueryError(_explain(connection, text, str(error))) from error


def view_columns(connection: Connection, view: catalog.View) -> list[tuple[str, str]]:
    """The name and type of each column."""
    arguments = re.sub(
        r"\w+ := [^,)]+|\w+", lambda m: m[0] if ":=" in m[0] else "''", view.parameters
    )
    relation = connection.sql(f"FROM {view.name}{arguments}")
    return [(name, str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]


def _explain(connection: Connection, text: str, message: str) -> str:
    public = [view for view in catalog.views().values() if view.is_public]
    if (missing := _MISSING_VIEW.search(message)) and (
        hint := suggestion(missing[1].lower(), [view.name + view.parameters for view in public])
    ):
        return f"There is no view {missing[1]!r}.{hint}"
    if missing:
        return f"There is no view {missing[1]!r}. `opledger schema` lists them."
    if missing := _MISSING_COLUMN.search(message):
        words = set(re.findall(r"\w+", text.lower()))
        columns = [
            name
            for view in public
            if view.name in words
            for name, _ in view_columns(connection, view)
            if name != missing[1]
        ]
        if hint := suggestion(missing[1].lower(), columns):
            return f"There is no column {missing[1]!r}.{hint}"
    return message
