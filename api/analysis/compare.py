"""Any number of runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from . import comparability, series, versions

if TYPE_CHECKING:
    import polars

# All are timed on one basis: that of the first run's which most of them share. A run that lacks it
# has its own time, and no speed-up. Total busy time counts only between runs without steps.
_TIMES = """\
WITH chosen AS (SELECT unnest($1) AS run_id, generate_subscripts($1, 1) AS position),
times AS (
    SELECT t.*, r.step_basis
    FROM step_times AS t JOIN runs AS r USING (run_id)
    WHERE run_id IN (SELECT run_id FROM chosen) AND (t.basis <> 'capture' OR r.step_basis = 'capture')
),
common AS (
    SELECT basis, min(time_us) FILTER (run_id = $1[1]) AS first_us
    FROM times
    GROUP BY basis, strength
    ORDER BY first_us IS NULL, count(*) DESC, strength DESC
    LIMIT 1
)
SELECT
    r.run_id, r.name, r.step_time_us, r.step_basis, r.busy_time_us,
    t.basis AS speedup_basis,
    nullif(common.first_us / nullif(t.time_us, 0), 0) AS speedup,
    coalesce(t.time_us, r.step_time_us) AS time_us,
    coalesce(t.basis, r.step_basis) AS basis,
    r.period_us
FROM chosen AS c
JOIN runs AS r USING (run_id)
CROSS JOIN common
LEFT JOIN times AS t ON c.run_id = t.run_id AND t.basis = common.basis
ORDER BY c.position"""

_CATEGORIES = """\
SELECT run_id, name, category, wall_pct
FROM category_stats JOIN runs USING (run_id)
WHERE run_id IN (SELECT unnest($1)) AND side = 'device' AND NOT is_idle
ORDER BY max(wall_pct) OVER (PARTITION BY category) DESC, category"""


@dataclass(frozen=True)
class Comparison:
    runs: list[Run]
    common: dict[str, str | None]
    differing: comparability.Facts
    warnings: list[str]
    table: Table = field(repr=False)
    categories_table: Table = field(repr=False)
    query: Query = field(repr=False)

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
        return {"common": self.common, "runs": runs, "warnings": self.warnings}


def compare(connection: Connection, runs: Sequence[Run]) -> Comparison:
    if len(runs) < 2:
        raise OpledgerError("A comparison needs at least two different runs.")
    ids = [[run.run_id for run in runs]]
    query = Query(_TIMES, ids)
    table = fetch(connection, query)
    warnings = [
        f"{row['name']} has no steps in common with {runs[0].name}, so "
        + ("it has no speed-up." if row["speedup"] is None else "total busy times are compared.")
        for row in table.records()[1:]
        if row["speedup_basis"] in (None, "capture")
    ]
    common, differing = comparability.split(comparability.side_by_side(connection, runs))
    if "source" in differing:
        ways = " and ".join(str(each) for each in dict.fromkeys(differing["source"]))
        warnings.append(f"The runs {series.SHARED['source']}: {ways}.")
    if mixed := versions.mixed(connection, runs):
        warnings.insert(0, mixed)
    warnings += comparability.run_warnings(connection, runs, said_mixed=bool(mixed))
    categories = fetch(connection, Query(_CATEGORIES, ids))
    return Comparison(list(runs), common, differing, warnings, table, categories, query)
