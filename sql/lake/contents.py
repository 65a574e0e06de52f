"""Which captures a lake holds, and which were deleted from it."""

from collections import defaultdict
from contextlib import closing
from functools import cached_property
from typing import Self

from ..engine.connections import scratch_connection
from ..engine.file_sets import FileSet
from ..engine.queries import Query, fetch
from ..store import file
from . import removals, tables
from .manifests import Lake


class Contents:
    """The files of a lake's runs, read once. A run's id comes from the files that a warehouse saw
    first, so one capture can reach a lake under two ids."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake

    @cached_property
    def by_run(self) -> dict[str, FileSet]:
        with (
            closing(scratch_connection()) as connection,
            file.empty(connection),
            tables.opened(self._lake, self._lake.snapshot(), connection) as files,
        ):
            files.substitute(["_files"])
            rows = fetch(connection, Query("FROM _files")).records()
        grouped = defaultdict(list)
        for row in rows:
            grouped[row["run_id"]].append(row)
        return {run_id: FileSet.of(each) for run_id, each in grouped.items()}

    @cached_property
    def owners(self) -> dict[str, list[str]]:
        """The runs that hold a file, by its digest."""
        found = defaultdict(list)
        for run_id, file_set in self.by_run.items():
            for digest in file_set.digests:
                found[digest].append(run_id)
        return dict(found)

    @cached_property
    def _removed(self) -> list[set[str]]:
        return removals.removed_digests(self._lake.folder)

    def read_now(self) -> Self:
        """Reads it now, so that the Spark tasks that get a copy do not each read the lake."""
        _ = self.owners, self._removed
        return self

    def other_run_with(self, files: FileSet, own_id: str) -> str | None:
        sharing = (
            run_id for digest in sorted(files.digests) for run_id in self.owners.get(digest, ())
        )
        return next(
            (
                run_id
                for run_id in sharing
                if run_id != own_id and self.by_run[run_id].covers(files)
            ),
            None,
        )

    def was_removed(self, files: FileSet) -> bool:
        return any(map(files.is_within, self._removed))
