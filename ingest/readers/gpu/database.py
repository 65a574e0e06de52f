"""Queries a SQLite file that may hold anything, views that never end included."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ....sql.engine.errors import CaptureError
from ... import limits
from ..unpacking import as_plain_file

_STEPS_PER_CHECK = 100_000
_HEADER_BYTES = 100
_ROWS_AT_ONCE = 100_000


class Database:
    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        _check_length(path, size)
        # Immutable, so that SQLite takes no lock and writes no file beside it.
        self._connection = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True
        )
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MAX_SQLITE_VALUE)
        self._connection.execute("PRAGMA trusted_schema = OFF")
        self._steps_left = limits.MAX_SQLITE_STEPS_PER_BYTE * max(size, 1 << 20)
        self._rows_left = max(size, 1 << 20)
        self._connection.set_progress_handler(self._is_over_budget, _STEPS_PER_CHECK)

    def close(self) -> None:
        self._connection.close()

    def names(self) -> set[str]:
        """The names of its tables and views."""
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master")}

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        return {name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)}

    def rows(self, query: str, *values: object) -> Iterator[tuple[Any, ...]]:
        cursor = self._connection.execute(query, values)
        while batch := cursor.fetchmany(1000):
            self._rows_left -= len(batch)
            if self._rows_left < 0:
                raise _too_much_work()
            yield from batch

    def rows_of(self, table: str, *columns: str, rest: str = "") -> Iterator[tuple[Any, ...]]:
        """A table that is missing has no rows, and a plain column that is missing is NULL."""
        if not (known := self.columns(table)):
            return iter(())
        return self.rows(f"SELECT {', '.join(_or_null(columns, known))} FROM {table} {rest}")

    def numbers_of(self, table: str, *columns: str) -> Iterator[Any]:
        """Batches of a real table's whole numbers, with a row for each column and -1 for NULL.
        Joined into text, they come three times as fast as row by row."""
        import numpy as np

        known = self.columns(table)
        joined = ", ".join(
            f"group_concat(coalesce({each}, -1))" for each in _or_null(columns, known)
        )
        ends = self.rows(f"SELECT min(rowid) FROM {table}") if known else iter([(None,)])
        while (first := next(ends)[0]) is not None:
            (texts,) = self.rows(
                f"SELECT {joined} FROM {table} WHERE rowid BETWEEN ?1 AND ?1 + ?2",
                first,
                _ROWS_AT_ONCE - 1,
            )
            yield np.stack([_whole_numbers(text) for text in texts])
            ends = self.rows(
                f"SELECT min(rowid) FROM {table} WHERE rowid >= ? + ?", first, _ROWS_AT_ONCE
            )

    def _is_over_budget(self) -> bool:
        self._steps_left -= _STEPS_PER_CHECK
        return self._steps_left < 0

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote the damage
            if self._steps_left < 0:
                raise _too_much_work() from error
            # SQLite swallows a Ctrl-C that arrives in its progress handler.
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from error
            raise CaptureError(f"is damaged: SQLite says '{error}'") from error


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    log = path.with_name(f"{path.name}-wal")
    if log.is_file() and log.stat().st_size:
        raise CaptureError(f"is still being written: part of it is in {log.name}")
    with as_plain_file(path) as plain, closing(Database(plain)) as database, database.explained():
        yield database


def _or_null(columns: tuple[str, ...], known: set[str]) -> list[str]:
    return [each if each in known or not each.isidentifier() else "NULL" for each in columns]


def _whole_numbers(text: str) -> Any:
    import numpy as np

    numbers = np.fromstring(text, np.int64, sep=",")
    if len(numbers) != text.count(",") + 1:  # older releases of NumPy only stop there
        raise ValueError("no whole number")
    return numbers


def _too_much_work() -> CaptureError:
    return CaptureError("has a view that takes far more work than a file of its size can need")


def _check_length(path: Path, size: int) -> None:
    with path.open("rb") as handle:
        header = handle.read(_HEADER_BYTES)
    page_bytes = int.from_bytes(header[16:18], "big")
    stated = int.from_bytes(header[28:32], "big") * (1 << 16 if page_bytes == 1 else page_bytes)
    if size < max(stated, _HEADER_BYTES):
        raise CaptureError(
            f"is truncated: the database ends at byte {size:,}. Copy it again, or wait until the "
            "profiler has finished writing"
        )
