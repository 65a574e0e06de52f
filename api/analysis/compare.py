"""Any number of runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...sql.engine.connections import Connection
from ...sql.engine.displayed import Displayed
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects import side_by_side
from . import baselines, comparability, evidence, series, versions
from .verdict import decide

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True)
class Comparison(Displayed):
    """`rows` has each run's figures. Its `speedup_kind` says what `speedup` is a ratio of:
    throughput, the time of the same model, or just a `ratio of times` between different ones.
    `verdict` and `noise_pct` are those of a diff from the first run.

    `classes` and `scopes` have a row for each run and part, with its time per step and its share.
    """

    runs: list[Run]
    common: dict[str, str | None]
    differing: comparability.Facts
    warnings: list[str]
    table: Table = field(repr=False)
    categories_table: Table = field(repr=False)
    query: Query = field(repr=False)
    classes_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    scopes_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    parts_table: Table = field(default_factory=lambda: Table([], []), repr=False)

    @property
    def classes(self) -> "polars.DataFrame":
        return self.classes_table.frame()

    @property
    def scopes(self) -> "polars.DataFrame":
        return self.scopes_table.frame()

    @property
    def rows(self) -> "polars.DataFrame":
        return self.table.frame()

    def shares(self) -> dict[str, list[float | None]]:
        """Each category's share of device wall time in each run."""
        found: dict[str, dict[str, float]] = {}
        for run_id, _, category, share in self.categories_table.rows:
            found.setdefault(category, {})[run_id] = share
        return {key: [by_run.get(run.run_id) for run in self.runs] for key, by_run in found.items()}

    def to_dict(self) -> dict[str, Any]:
        shares = self.shares()
        runs = [
            {
                **record,
                "properties": {key: values[n] for key, values in self.differing.items()},
                "category_pct": {k: v[n] for k, v in shares.items() if v[n] is not None},
            }
            for n, record in enumerate(self.table.records())
        ]
        parts = {"classes": self.classes_table.records(), "scopes": self.scopes_table.records()}
        return {"common": self.common, "runs": runs, **parts, "warnings": self.warnings}


def compare(connection: Connection, runs: Sequence[Run]) -> Comparison:
    if len(runs) < 2:
        raise OpledgerError("A comparison needs at least two different runs.")
    ids = [[run.run_id for run in runs]]
    query = Query(side_by_side.TIMES, ids)
    table = _with_verdicts(connection, runs, fetch(connection, query))
    warnings = [
        f"{row['name']} has no steps in common with {runs[0].name}, so "
        + ("it has no speed-up." if row["speedup"] is None else "total busy times are compared.")
        for row in table.records()[1:]
        if row["speedup_basis"] in (None, "capture") and row["speedup_kind"] != "throughput"
    ]
    common, differing = comparability.split(comparability.side_by_side(connection, runs))
    if "source" in differing:
        ways = " and ".join(str(each) for each in dict.fromkeys(differing["source"]))
        warnings.append(f"The runs {series.SHARED['source']}: {ways}.")
    if mixed := versions.mixed_releases_warning(connection, runs):
        warnings.insert(0, mixed)
    warnings += comparability.run_warnings(connection, runs, without_rebuild_hint=bool(mixed))
    categories, *parts = (
        fetch(connection, Query(text, ids))
        for text in (
            *(side_by_side.CATEGORIES, side_by_side.CLASSES),
            *(side_by_side.SCOPES, side_by_side.PARTS),
        )
    )
    return Comparison(list(runs), common, differing, warnings, table, categories, query, *parts)


def _with_verdicts(connection: Connection, runs: Sequence[Run], times: Table) -> Table:
    """Only runs that do the first one's work have a verdict."""
    first, *others = series.records_of(connection, runs)
    rows = [(*times.rows[0], None, None)]
    for record, row, figures in zip(others, times.rows[1:], times.records()[1:], strict=True):
        if figures["speedup_kind"] in ("time", "throughput") and figures["time_ratio"]:
            baseline = baselines.named(connection, first, record)
            found = decide(evidence.gather(connection, record, baseline, busy_only=False))
            rows.append((*row, found.verdict, found.time and found.time.noise_pct))
        else:
            rows.append((*row, None, None))
    return Table([*times.columns, "verdict", "noise_pct"], rows)
