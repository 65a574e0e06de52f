"""The stage: a scratch DuckDB with a run's raw tables, which every reader and collector writes to.

Decoding and the per-run SQL happen here, so the warehouse is locked only to copy the result.
"""

import glob
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import orjson

from ..sql.engine import catalog, per_run, scratch
from ..sql.engine.connections import Connection, spilling_connection
from ..sql.engine.tables import NUMBER_KEYED_TABLES
from . import merged_ranks

if TYPE_CHECKING:
    from .columns import Column

_ROWS_PER_INSERT = 10_000
_SMALL_BATCHES_PER_INSERT = 100
_INSERTS_IN_FLIGHT = 2
_AS_LINE = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE


def storable(text: str) -> str:
    """Text from the system, such as a file's name, with `?` for each byte that is not UTF-8."""
    return text.encode(errors="replace").decode()


class Stage:
    def __init__(self) -> None:
        self._held = ExitStack()
        self._folder = self._held.enter_context(scratch.folder())
        self.source = "trace"
        self.run_id = "staged"
        self._waiting_columns: dict[tuple[str, ...], list[Mapping[str, Any]]] = defaultdict(list)
        self._waiting_batches: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._shared_ids: dict[str, dict[object, int]] = defaultdict(dict)
        self._waiting_lines: dict[str, list[bytes]] = defaultdict(list)
        self._waiting_rows: Counter[str] = Counter()
        self._workers = ThreadPoolExecutor(_INSERTS_IN_FLIGHT)
        self._inserts: deque[Future[None]] = deque()
        self._opening = self._workers.submit(_open, self._folder)  # while the reader starts
        self._declaring = self._workers.submit(self._declare)

    @property
    def connection(self) -> Connection:
        return self._opening.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def close(self) -> None:
        with self._held:
            self._workers.shutdown()
            self.connection.close()

    def begin_run(self, run_id: str) -> None:
        """What is added from now on belongs to another run."""
        self.run_id = run_id
        self._shared_ids.clear()

    def end_run(self, name: str, program: str | None, fallback_start: datetime) -> None:
        """Adds the run's own row. It starts at `fallback_start` if none of its hosts says when."""
        started_at = fallback_start.astimezone(UTC).replace(tzinfo=None).isoformat()
        given = {"name": storable(name), "given_program": program or None, "started_at": started_at}
        fixed = {"source": self.source, "labels": {}, "is_pruned": False}
        versions = {
            "model_version": catalog.MODEL_VERSION,
            "reader_version": catalog.READER_VERSION,
        }
        self.add_rows("_runs", [{**given, **fixed, **versions}])

    def compute(self) -> None:
        """Fills the model tables of the runs that have ended."""
        self.flush()
        self._shared_ids.clear()
        self.connection.execute(
            """
            UPDATE _runs SET started_at = make_timestamp(first.epoch_ns // 1000)
            FROM (SELECT run_id, min(epoch_ns) AS epoch_ns FROM _hosts GROUP BY run_id) AS first
            WHERE _runs.run_id = first.run_id AND first.epoch_ns IS NOT NULL
            """
        )
        merged_ranks.split(self.connection, lambda: self.reserve("host_id"))
        self.run_models()

    def run_models(self) -> None:
        self._declaring.result()
        per_run.run_models(self.connection)

    def reserve(self, id_column: str, count: int = 1) -> int:
        """The first of `count` consecutive unused ids."""
        first = self._counts[id_column]
        self._counts[id_column] += count
        return first

    def shared_id(self, id_column: str, content: object) -> tuple[int, bool]:
        """One id for equal content, and whether this is the first time it is seen."""
        (id_,), new = self.shared_ids(id_column, [content])
        return id_, bool(new)

    def shared_ids(self, id_column: str, contents: Sequence[object]) -> tuple[list[int], list[int]]:
        """The id of each, and the places of those that are new. None equals nothing."""
        known, first = self._shared_ids[id_column], self._counts[id_column]
        ids, new = [known.get(content, -1) for content in contents], list[int]()
        for place in [place for place, id_ in enumerate(ids) if id_ < 0]:
            content, unused = contents[place], first + len(new)
            ids[place] = unused if content is None else known.setdefault(content, unused)
            if ids[place] == unused:
                new.append(place)
        self.reserve(id_column, len(new))
        return ids, new

    def add_rows(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        """Adds rows of plain Python values. A column that a row lacks is NULL, as is a NaN."""
        remaining = iter(rows)
        while chunk := list(islice(remaining, _ROWS_PER_INSERT)):
            names = set[str]().union(*chunk)
            self.add_lists(table, {name: [row.get(name) for row in chunk] for name in names})

    def add_lists(self, table: str, columns: Mapping[str, Sequence[object]]) -> None:
        """Adds columns of plain Python values."""
        for first in range(0, len(next(iter(columns.values()))), _ROWS_PER_INSERT):
            part = {name: each[first : first + _ROWS_PER_INSERT] for name, each in columns.items()}
            count = len(next(iter(part.values())))
            part["run_id"] = [self.run_id] * count
            self._waiting_lines[table].append(orjson.dumps(part, option=_AS_LINE))
            self._waiting_rows[table] += count
            if self._waiting_rows[table] >= _ROWS_PER_INSERT:
                self._send_lines(table)

    def add_columns(self, table: str, columns: Mapping[str, Any]) -> None:
        """Adds NumPy arrays of one length, which the caller gives up. Masked values are NULL."""
        if len(next(iter(columns.values()))) >= _ROWS_PER_INSERT:
            self._send(_insert_columns, table, [columns])
            return
        waiting = self._waiting_columns[table, *columns]
        waiting.append(columns)
        if len(waiting) >= _SMALL_BATCHES_PER_INSERT:
            self._send(_insert_columns, table, self._waiting_columns.pop((table, *columns)))

    def add_buffers(self, table: str, columns: Mapping[str, "Column"]) -> None:
        """As `add_columns`, for a table that also has text."""
        from .columns import Texts, as_batch, layout_of  # which need NumPy

        count = len(next(iter(columns.values())))
        batch = as_batch({**columns, "run_id": Texts.repeated(self.run_id, count)})
        alike = table, layout_of(batch.schema)
        self._waiting_batches[alike].append(batch)
        if sum(map(len, self._waiting_batches[alike])) >= _ROWS_PER_INSERT:
            self._send_batches(alike)

    def delete_rows(self, table: str, id_column: str, id_: int) -> None:
        self.flush()
        with self.connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {table} WHERE {id_column} = ?", [id_])

    def flush(self) -> None:
        """Waits until everything that was added is in its table."""
        for table in list(self._waiting_lines):
            self._send_lines(table)
        while self._waiting_columns:
            (table, *_), batches = self._waiting_columns.popitem()
            self._send(_insert_columns, table, batches)
        for alike in list(self._waiting_batches):
            self._send_batches(alike)
        while self._inserts:
            self._inserts.popleft().result()

    def add_host(self, name: str, epoch_ns: int | None = None, rank: int | None = None) -> int:
        """Adds a host, under a numbered name if the run already has one of this name."""
        host_id = self.reserve("host_id")
        same_name_count = self.reserve(f"host named {name} in {self.run_id}")
        unique = f"{name}#{same_name_count + 1}" if same_name_count else name
        row = {"host_id": host_id, "name": unique, "epoch_ns": epoch_ns, "rank": rank}
        self.add_rows("_hosts", [row])
        return host_id

    def add_properties(self, properties: Mapping[str, object]) -> None:
        self.add_rows(
            "_properties",
            (
                {"key": key, "value": storable(str(value))}
                for key, value in properties.items()
                if value is not None and self.shared_id("property", (key, str(value)))[1]
            ),
        )

    def add_timings(self, phase: str, nanoseconds: Iterable[float]) -> None:
        self.add_rows(
            "_timing_samples",
            (
                {"phase": phase, "sample": sample, "duration_ps": round(1000 * time)}
                for sample, time in enumerate(nanoseconds)
            ),
        )

    def warn(self, code: str, message: str) -> None:
        if self.shared_id("warning", (code, message))[1]:
            self.add_rows("_reader_warnings", [{"code": code, "message": storable(message)}])

    def _declare(self) -> None:
        with self.connection.cursor() as cursor:
            per_run.declare(cursor)

    def _send_batches(self, alike: tuple[str, str]) -> None:
        self._send(_insert_batches, alike[0], self._waiting_batches.pop(alike))

    def _send_lines(self, table: str) -> None:
        # A JSON file is the quickest way in for Python's values that does not import pandas.
        file = self._folder / f"rows-{self.reserve('file')}.json"
        file.write_bytes(b"".join(self._waiting_lines.pop(table)))
        del self._waiting_rows[table]
        self._send(_insert_json, table, file)

    def _send(self, insert: Callable[[Connection, str, Any], None], table: str, data: Any) -> None:
        """Inserts in the background, so that the reader can decode the next batch meanwhile."""
        while len(self._inserts) >= _INSERTS_IN_FLIGHT:
            self._inserts.popleft().result()
        self._inserts.append(self._workers.submit(insert, self.connection.cursor(), table, data))


class Stages:
    """Hands out new stages. The first opens at once, on a core that would idle while the captures
    are found and hashed."""

    def __init__(self) -> None:
        self._ready = [Stage()]

    def take(self) -> Stage:
        return self._ready.pop() if self._ready else Stage()

    def close(self) -> None:
        while self._ready:
            self._ready.pop().close()


def _open(folder: Path) -> Connection:
    connection = spilling_connection(folder)
    # DuckDB would checkpoint these scratch tables too, for a tenth of the whole ingest's time.
    connection.execute("SET checkpoint_threshold = '1TB'")
    for script in catalog.scripts("schema").values():
        connection.execute(script)
    # One run needs no key, and on these tables it would cost memory for every event.
    for table in NUMBER_KEYED_TABLES:
        connection.execute(f"ALTER TABLE {table} DROP run_key")
    return connection


def _insert_columns(cursor: Connection, table: str, batches: list[Mapping[str, Any]]) -> None:
    import numpy as np

    columns = dict(batches[0])
    if len(batches) > 1:
        for name in columns:
            arrays = [batch[name] for batch in batches]
            is_masked = any(isinstance(array, np.ma.MaskedArray) for array in arrays)
            columns[name] = (np.ma if is_masked else np).concatenate(arrays)
    selected = {name: name for name in columns}
    for name in selected:
        if isinstance(array := columns[name], np.ma.MaskedArray):  # DuckDB 1.5 ignores a mask
            columns |= {name: array.data, f"no_{name}": np.ma.getmaskarray(array)}
            selected[name] = f"if(no_{name}, NULL, {name}) AS {name}"
    listed = ", ".join(selected.values())
    with cursor:
        cursor.register("batch", columns)
        cursor.execute(f"INSERT INTO {table} BY NAME SELECT {listed} FROM batch")


def _insert_batches(cursor: Connection, table: str, batches: list[Any]) -> None:
    from .columns import as_stream

    with cursor:
        cursor.register("batches", as_stream(batches))
        cursor.execute(f"INSERT INTO {table} BY NAME FROM batches")


def _insert_json(cursor: Connection, table: str, file: Path) -> None:
    with cursor:
        relation = cursor.table(table)
        cursor.execute(
            f"INSERT INTO {table} SELECT unnest(COLUMNS(*)) FROM read_json(?, columns = ?, "
            "format = 'newline_delimited', maximum_object_size = ?, hive_partitioning = false)",
            [
                glob.escape(str(file)),
                dict(zip(relation.columns, (f"{each}[]" for each in relation.types), strict=True)),
                file.stat().st_size,
            ],
        )
    file.unlink()
