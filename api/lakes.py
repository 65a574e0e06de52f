"""Fills a lake, and queries it on either engine."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from ..ingest.load import spark_tasks
from ..sql import warehouse
from ..sql.engine.errors import CaptureError, OpledgerError, UnknownRunError
from ..sql.engine.queries import Query, Table
from ..sql.lake import compacting, exporting, removing, spark
from ..sql.lake.contents import Contents
from ..sql.lake.manifests import Lake
from ..sql.store import runs
from ..sql.store.runs import Description, Run
from .ledger import Ledger
from .workbench import Workbench

_HOLD_S = 2


class SharedLake:
    def __init__(self, folder: str) -> None:
        self._lake = Lake(folder)
        self.location = self._lake.location

    def check(self) -> None:
        self._lake.check()

    def export(self, ledger: Ledger, restore: Iterable[str] = ()) -> Counter[str]:
        """Writes a warehouse's runs, and counts those that were added, updated, known, or
        removed from the lake and left out. It brings back the runs in `restore`."""
        with warehouse.reading(ledger.path) as connection:
            waiting = runs.every(connection, "ingested_at")[::-1]
            restored = runs.resolve_all(connection, restore)
        if not waiting:
            raise OpledgerError(f"{ledger.path} has no runs to export. Name a warehouse with --db.")
        self._lake.create()
        statuses: Counter[str] = Counter()
        write = partial(exporting.export, self._lake, contents=Contents(self._lake))
        while waiting:
            # Released now and then, so that a long export does not hold up an ingest.
            with warehouse.reading(ledger.path) as connection:
                until = time.monotonic() + _HOLD_S
                while waiting and time.monotonic() < until:
                    run = waiting.pop()
                    with suppress(UnknownRunError):  # it has left the warehouse meanwhile
                        statuses[write(connection, run.run_id, restore=run in restored).status] += 1
        compacting.update_index(self._lake)
        return statuses

    def compact(self) -> int:
        """Makes the index anew, and counts the runs in it."""
        count = compacting.compact(self._lake)
        removing.finish_removals(self._lake)
        return count

    def ingest(
        self, paths: Iterable[str], master: str | None, restore: bool = False, **described: Any
    ) -> list[Run | CaptureError]:
        outcomes = spark_tasks.ingest(self._lake, paths, Description(**described), master, restore)
        if any(isinstance(each, Run) for each in outcomes):
            compacting.update_index(self._lake)
        return outcomes

    def table(self, text: str, *, on_spark: bool, master: str | None = None) -> Table:
        self._lake.check()
        if on_spark:
            return spark.run_query(self._lake, text, master)
        return Workbench(self.location).table(Query(text))
