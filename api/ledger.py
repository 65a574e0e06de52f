"""The warehouse as a Python object."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..sql import warehouse
from ..sql.engine import queries, scratch
from ..sql.engine.connections import Connection, spilling_connection
from ..sql.engine.errors import OpledgerError, require_utf8
from ..sql.engine.locations import is_lake, locate
from ..sql.engine.queries import Parameters, Query
from ..sql.engine.url_secrets import without_secrets
from ..sql.lake import removing
from ..sql.lake.manifests import Lake
from ..sql.store import peaks, runs
from ..sql.store.runs import Description, Run, RunRef
from . import pruning, schema
from .analysis import baselines
from .analysis.check import Check, check
from .analysis.compare import Comparison, compare
from .analysis.diff import Diff, diff
from .analysis.followed import Wanted
from .analysis.history import History, history
from .analysis.matrix import Layout, matrix
from .analysis.overview import Overview, overview
from .analysis.work_gate import check_work
from .export import files
from .selects import focus, one_run, ops
from .selects.runs import listed

if TYPE_CHECKING:
    import polars

PathLike = str | os.PathLike[str]
About = Sequence[RunRef] | None
"""The only runs whose ops a query reads, so that a lake need not list the files of others."""


def connect(path: PathLike | None = None) -> "Ledger":
    """The warehouse at `path`, else `$OPLEDGER_DB`, else `./opledger.duckdb`."""
    return Ledger(path)


class Ledger:
    """A warehouse. It holds the file only during a call, so it never needs closing."""

    def __init__(self, path: PathLike | None = None) -> None:
        self.path = locate(path)

    def __repr__(self) -> str:
        return f"Ledger({without_secrets(str(self.path))!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is held between calls."""

    def ingest(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        name: str | None = None,
        model: str | None = None,
        device_kind: str | None = None,
        labels: Mapping[str, object] | None = None,
        program: str | None = None,
        join_within_s: float = 0,
        join: bool = False,
        restore: bool = False,
    ) -> list[Run]:
        """Stores each capture under `paths` as a run, and returns the runs.

        If some captures cannot be read, the others are stored before CaptureError is raised.
        `join` makes one run of the captures that a job's processes wrote to different folders.
        `restore` brings back the runs that were removed, and the events that were pruned.
        """
        from ..ingest.load import trees

        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        locations = [os.fspath(each) for each in given]
        description = Description(name, model, device_kind, program, labels or {})
        joining = trees.Joining(join_within_s, join)
        outcomes = trees.load_paths(
            self.path, locations, description, joining=joining, restore=restore
        )
        return trees.runs_or_error(outcomes)

    def sql(self, query: str, params: Parameters | None = None) -> "polars.DataFrame":
        """Runs one read-only query. `params` fill its `?` or `$name` placeholders."""
        return self._frame(Query(query, params or ()))

    def run(self, run: RunRef = "latest") -> Run:
        """The run with this name, id or id prefix, a git revision's newest, or `latest~N`."""
        with self._reading(about=[]) as connection:
            return runs.resolve(connection, run)

    def runs(
        self,
        *,
        model: str | None = None,
        device_kind: str | None = None,
        labels: Mapping[str, object] | None = None,
    ) -> "polars.DataFrame":
        """The runs, newest first."""
        return self._frame(listed(model, device_kind, labels), about=[])

    def show(self, run: RunRef = "latest") -> Overview:
        """A run summed up, to print or to display in a notebook."""
        found = self.run(run)
        with self._reading(about=[found]) as connection:
            return overview(connection, found)

    def ops(
        self,
        run: RunRef = "latest",
        *,
        by: str = "op",
        idle: bool = True,
        side: str | None = None,
        type: str | None = None,
        name: str | None = None,
        top: int | None = None,
        per_step: bool = False,
        program: str | None = None,
    ) -> "polars.DataFrame":
        """A run's time by op, class, type, scope, layer, category, source, hlo, kernel or work.

        Filters match substrings. `per_step` gives the mean steady step on one device, and
        `program` only that program's ops.
        """
        if side not in (None, "device", "host"):
            raise OpledgerError(f"A side is 'device' or 'host', not {side!r}.")
        found = self.run(run)
        part = self._focus(found, by, per_step, program)
        query = ops.grouped(
            found.run_id,
            by,
            idle=idle,
            side=side,
            op_type=type,
            name=name,
            top=top or None,
            part=part,
        )
        return self._frame(query, about=[found])

    def findings(self, run: RunRef = "latest") -> "polars.DataFrame":
        """What to look at first in a run, by the time at stake. A healthy run has no rows."""
        found = self.run(run)
        return self._frame(one_run.rows("findings", found.run_id), about=[found])

    def diff(self, base: RunRef, run: RunRef, *, by: str = "op", busy_only: bool = False) -> Diff:
        """What changed from `base` to `run`, by op, scope, class, type, category or program.

        `busy_only` leaves out the time in which the devices waited.
        """
        with self._reading(about=[]) as connection:
            new = runs.resolve(connection, run)
            pair = baselines.base_of_diff(connection, base, new), new
        with self._reading(about=pair) as connection:
            return diff(connection, *pair, by=by, busy_only=busy_only)

    def compare(self, *run: RunRef) -> Comparison:
        """Runs side by side, each with its speed-up against the first."""
        found = self._resolve(run)
        with self._reading(about=found) as connection:
            return compare(connection, found)

    def matrix(
        self,
        rows: str = "model",
        columns: str = "device_kind",
        value: str = "step_time_us",
        *,
        pick: str = "newest",
        model: str | None = None,
        device_kind: str | None = None,
        labels: Mapping[str, object] | None = None,
    ) -> "polars.DataFrame":
        """One figure of the newest or median run, by two labels or columns of `runs`."""
        import polars

        with self._reading() as connection:
            layout = Layout(rows, columns, value, pick)
            grid = matrix(connection, layout, model, device_kind, labels).grid()
        types = [polars.String, *[polars.Float64] * (len(grid.columns) - 1)]
        return polars.DataFrame(
            grid.rows, list(zip(grid.columns, types, strict=True)), orient="row"
        )

    def history(
        self,
        model: str,
        *,
        op: str | None = None,
        scope: str | None = None,
        category: str | None = None,
        device_kind: str | None = None,
        labels: Mapping[str, object] | None = None,
        series: int | None = None,
        busy_only: bool = False,
        value: str = "time",
        program: str | None = None,
        branch: str | None = None,
    ) -> History:
        """A model's step time, or another value or a part of it, over one series of comparable runs."""
        with self._reading() as connection:
            parts = {"op": op, "scope": scope, "category": category, "program": program}
            wanted = Wanted(value, parts, busy_only)
            return history(connection, model, wanted, device_kind, labels, series, branch)

    def check(
        self,
        run: RunRef = "latest",
        *,
        against: RunRef | None = None,
        budget_ms: float | None = None,
        labels: Mapping[str, object] | None = None,
        busy_only: bool = False,
        work: bool = False,
        tolerance_pct: float | None = None,
        allow_no_baseline: bool = False,
    ) -> Check:
        """Whether a run is slower than a named run, a branch or its ancestors, or over a budget.

        With `work`, whether it does more work than one earlier run, beyond `tolerance_pct`.
        """
        if work and (budget_ms is not None or busy_only):
            raise OpledgerError("--work ignores time. Check --budget-ms or --busy-only separately.")
        if tolerance_pct is not None and not work:
            raise OpledgerError("A tolerance is for --work. Times are held against their noise.")
        with self._reading() as connection:
            found = runs.resolve(connection, run)
            if work:
                return check_work(
                    connection,
                    found,
                    against,
                    labels,
                    tolerance_pct,
                    allow_no_baseline=allow_no_baseline,
                )
            return check(
                connection,
                found,
                against=against,
                budget_ms=budget_ms,
                labels=labels,
                busy_only=busy_only,
                allow_no_baseline=allow_no_baseline,
            )

    def schema(self, view: str | None = None) -> "polars.DataFrame":
        """The public views, or one view's columns, with what each means."""
        with self._reading() as connection:
            return schema.described(connection, view).frame()

    def export(self, run: RunRef, to: PathLike, *, format: str | None = None) -> Path:
        """Writes an `html` page (for .html), a `perfetto` trace (for .json and .json.gz), or else
        a portable `run`.
        """
        with (
            scratch.folder() as spill,
            spilling_connection(spill) as own,
            warehouse.reading(self.path, own, about=[run]) as connection,
        ):
            return files.export(connection, runs.resolve(connection, run), to, format)

    def label(
        self,
        run: RunRef,
        labels: Mapping[str, object] | None = None,
        *,
        name: str | None = None,
        model: str | None = None,
        device_kind: str | None = None,
    ) -> Run:
        """Sets a run's labels, or deletes those given as None, and its name, model or device."""
        found = self.run(run)
        description = Description(name, model, device_kind, labels=labels or {})
        with warehouse.writing(self.path) as connection:
            return runs.describe(connection, [found], description)[0]

    def set_peaks(
        self, device_kind: str, *, tflops: float | None = None, bandwidth_gbs: float | None = None
    ) -> None:
        """Gives one device's peaks, for all runs on that kind, now and later.

        They replace those given before. One left out comes from the capture, or is published.
        """
        require_utf8(device_kind)
        for peak in (tflops, bandwidth_gbs):
            if peak is not None and not 0 < peak < math.inf:
                raise OpledgerError(f"A peak is a positive number, not {peak}.")
        with warehouse.writing(self.path) as connection:
            peaks.give(connection, device_kind, tflops, bandwidth_gbs)

    def remove(self, *run: RunRef) -> list[Run]:
        """Deletes runs: all of them or, if one is unknown, none."""
        found = self._resolve(run)
        if is_lake(self.path):
            removing.remove(Lake(str(self.path)), [each.run_id for each in found])
        elif found:
            with warehouse.writing(self.path) as connection:
                runs.remove(connection, found)
        return found

    def rebuild(
        self, *run: RunRef, program: str | None = None, outdated: bool = False
    ) -> list[Run]:
        """Computes runs' statistics again from their raw events. With no runs given, all.

        `outdated` leaves out those that this release computed. Pruned runs keep their statistics,
        and are not among those returned.
        """
        from ..ingest.load.rebuilding import rebuild

        warehouse.refuse_lake(self.path)
        if program is not None and not run:
            raise OpledgerError("Name the runs that the program applies to.")
        with self._reading() as connection:
            found = runs.resolve_all(connection, run) or runs.every(connection, "started_at")
            if outdated:
                found = runs.outdated(connection, found)
        return [each for each in found if rebuild(self.path, each, program)]

    def prune(
        self,
        *run: RunRef,
        older_than_days: float | None = None,
        keep: int | None = None,
        model: str | None = None,
    ) -> list[Run]:
        """Drops the events of the runs that meet every condition, and gives the space back."""
        if not run and older_than_days is None and keep is None:
            raise OpledgerError("Say what to prune: runs, older_than_days or keep.")
        chosen = pruning.choose(self.path, run, older_than_days, keep, model).runs
        pruning.prune(self.path, chosen)
        return chosen

    def _reading(self, about: About = None) -> AbstractContextManager[Connection]:
        return warehouse.reading(self.path, about=about)

    def _focus(self, run: Run, by: str, per_step: bool, program: str | None) -> focus.Focus:
        if not per_step and program is None:
            return focus.WHOLE
        with self._reading(about=[run]) as connection:
            return focus.choose(connection, run, by, per_step=per_step, program=program)

    def _resolve(self, references: Iterable[RunRef]) -> list[Run]:
        with self._reading(about=[]) as connection:
            return runs.resolve_all(connection, references)

    def _frame(self, query: Query, about: About = None) -> "polars.DataFrame":
        with self._reading(about) as connection:
            queries.require_read_only(connection, query.text)
            return queries.fetch_frame(connection, query)
