"""A ledger with what the commands and the app need beyond the released methods."""

import queue
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..sql import warehouse
from ..sql.engine import locations, queries, scratch
from ..sql.engine.connections import Connection, scratch_connection
from ..sql.engine.queries import Query, Table
from ..sql.lake.manifests import Lake
from ..sql.store import locking, logs, runs
from ..sql.store.runs import Run, RunRef
from . import schema
from .analysis import comparability, matrix, overview, series_choice, timeline
from .analysis.diff import Diff
from .analysis.overview import Overview
from .analysis.timeline import Stretch, Timeline
from .ledger import About, Ledger, PathLike
from .selects import changes
from .selects.conditions import Conditions
from .selects.focus import Focus, steps_or_whole
from .selects.runs import with_status


class Ingested(NamedTuple):
    table: Table
    """The runs' rows, each with the first thing that the ingest did to it."""
    warnings: list[str]
    latest: Run


class Workbench(Ledger):
    """Its tables are plain rows, so that nothing waits for Polars to load."""

    def __init__(self, path: PathLike | None = None) -> None:
        super().__init__(path)
        # Starting DuckDB takes longer than most queries. Between them, these hold no file.
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()

    @property
    def is_lake(self) -> bool:
        return locations.is_lake(self.path)

    @property
    def is_remote(self) -> bool:
        return locations.is_remote(self.path)

    def version(self) -> str:
        """Changes whenever the warehouse does, whichever process wrote it."""
        if self.is_lake:
            return Lake(str(self.path)).version()
        marks = []
        for file in (self.path, logs.log_of(self.path)):
            with suppress(OSError):
                status = file.stat()
                marks.append((status.st_mtime_ns, status.st_size, status.st_ino))
        return repr(marks)

    def scratch_folder(self) -> AbstractContextManager[Path]:
        return scratch.folder()

    def writer_is_waiting(self) -> bool:
        return locking.writer_is_waiting(self.path)

    def table(self, query: Query, about: About = None) -> Table:
        with self._reading(about) as connection:
            queries.require_read_only(connection, query.text)
            return queries.fetch(connection, query)

    def resolve(self, references: Iterable[RunRef]) -> list[Run]:
        return self._resolve(references)

    def outdated(self) -> list[Run]:
        with self._reading() as connection:
            return runs.outdated(connection, runs.every(connection, "started_at"))

    def free_name(self, wanted: str) -> str:
        with self._reading() as connection:
            return runs.free_name(connection, wanted)

    def warnings(self, *run: Run) -> list[str]:
        with self._reading(about=[]) as connection:
            return comparability.run_warnings(connection, run)

    def overview(self, run: Run) -> dict[str, Table]:
        with self._reading(about=[run]) as connection:
            return overview.tables(connection, run)

    def without_charts(self, run: Run) -> Overview:
        """`show`, less the queries that only a page needs."""
        with self._reading(about=[run]) as connection:
            return overview.overview(connection, run, charts=False)

    def timeline(self, run: Run, stretch: Stretch) -> Timeline:
        with self._reading(about=[run]) as connection:
            return timeline.of_stretch(connection, run, stretch)

    def stretch_of(self, run: Run, finding: dict[str, Any]) -> Stretch:
        with self._reading(about=[run]) as connection:
            return timeline.of_finding(connection, run, finding)

    def by_class(self, result: Diff) -> Table:
        pair = result.base, result.run
        ids = result.base.run_id, result.run.run_id
        return self.table(changes.diff_rows(*ids, "class", busy_only=result.busy_only), about=pair)

    def series_of(self, model: str, device_kind: str | None, labels: Mapping[str, object]) -> Table:
        """As a history lists them, whatever it follows."""
        where = Conditions()
        where.add_run_filters(model, device_kind, labels)
        with self._reading(about=[]) as connection:
            return series_choice.choose(connection, model, where, None)[0]

    def lay_out(self, /, layout: matrix.Layout, **filters: Any) -> matrix.Matrix:
        with self._reading() as connection:
            return matrix.matrix(connection, layout, **filters)

    def focus(self, run: Run, by: str, per_step: bool, program: str | None) -> Focus:
        return self._focus(run, by, per_step, program)

    def steps_or_whole(self, run: Run) -> Focus:
        with self._reading(about=[run]) as connection:
            return steps_or_whole(connection, run)

    def schema_table(self, view: str | None = None) -> Table:
        with self._reading() as connection:
            return schema.described(connection, view)

    def ingested(self, stored: Sequence[Run]) -> Ingested:
        statuses = {run.run_id: run.status for run in reversed(stored)}
        with self._reading() as connection:
            return Ingested(
                queries.fetch(connection, with_status(statuses)),
                comparability.run_warnings(connection, stored),
                runs.resolve(connection, "latest"),
            )

    @contextmanager
    def _reading(self, about: About = None) -> Iterator[Connection]:
        try:
            own = self._idle.get_nowait()
        except queue.Empty:
            own = scratch_connection(temp_directory="")
        with warehouse.reading(self.path, own, about=about) as connection:
            yield connection
        self._idle.put(own)
