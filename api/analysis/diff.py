"""Two runs compared: the headline and rows come from SQL, and the verdict is judged here."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects import changes
from . import comparability, noise, versions

if TYPE_CHECKING:
    import polars


_Z_95 = 1.96
# One capture cannot show how runs vary, so its relative error is taken to be at least this.
_LEAST_ERROR, _LEAST_CPU_ERROR, _LEAST_ERROR_OF_ONE_STEP = 0.01, 0.03, 0.05
# Beyond this, finding no change says too little to be called a result.
_WIDEST_USEFUL_PCT = 30


@dataclass(frozen=True)
class Diff:
    base: Run
    run: Run
    basis: str
    base_us: float
    new_us: float
    change_pct: float
    uncertainty_pct: float | None
    verdict: str
    base_outside_us: float | None
    new_outside_us: float | None
    warnings: list[str]
    differences_table: Table = field(repr=False)
    table: Table = field(repr=False)
    query: Query = field(repr=False)

    @property
    def rows(self) -> "polars.DataFrame":
        return self.table.frame()

    @property
    def differences(self) -> "polars.DataFrame":
        return self.differences_table.frame()

    def to_dict(self) -> dict[str, Any]:
        apart = ("base", "run", "differences_table", "table", "query")
        return {
            "base": self.base.name,
            "run": self.run.name,
            **{key: value for key, value in vars(self).items() if key not in apart},
            "differences": self.differences_table.records(),
            "rows": self.table.records(),
        }


def diff(connection: Connection, base: Run, run: Run, *, by: str = "op") -> Diff:
    ids = [base.run_id, run.run_id]
    query = changes.diff_rows(base.run_id, run.run_id, by)
    (headline,) = fetch(connection, Query("FROM run_diff(?, ?)", ids)).records()
    for each, time_us in ((base, headline["base_us"]), (run, headline["new_us"])):
        if not time_us:
            raise OpledgerError(
                f"{each.name} has no timed device ops to compare. See `opledger show`."
            )
    warnings = comparability.comparability_warnings(connection, [base, run], headline["basis"])
    uncertainty, verdict = None, "inconclusive"
    if headline["basis"] != "capture" or _ran_equally_often(connection, ids):
        steady, uncertainty = _uncertainties_pct(connection, ids, headline["basis"])
        verdict = _verdict(headline["change_pct"], uncertainty)
        if verdict == "no change" and _verdict(headline["change_pct"], steady) != verdict:
            verdict = "inconclusive"
            warnings.append(noise.DRIFT_WARNING)
    else:
        warnings.append(
            "These runs have no steps in common, and ran their programs different numbers of "
            "times, so their totals say little. Annotate steps, or ingest with --program."
        )
    if mixed := versions.mixed(connection, [base, run]):
        verdict = "inconclusive"
        warnings.insert(0, mixed)
    warnings += comparability.run_warnings(connection, [base, run], said_mixed=bool(mixed))
    return Diff(
        base=base,
        run=run,
        uncertainty_pct=uncertainty,
        verdict="no change" if base == run else verdict,
        warnings=warnings,
        differences_table=comparability.differences(connection, base, run),
        table=fetch(connection, query),
        query=query,
        **{key: headline[key] for key in headline.keys() & Diff.__annotations__.keys()},
    )


def rest_us(result: Diff, shown: int) -> float:
    """The change in the rows after the first `shown`."""
    return float(sum(row["delta_us"] for row in result.table.records()[shown:]))


def _ran_equally_often(connection: Connection, ids: list[str]) -> bool:
    """Compares the counts alone, as programs may have been renamed. Without programs, as in eager
    TensorFlow or another tool's report, the ops' occurrences stand in."""
    counts = """
        SELECT coalesce(
            (SELECT list(executions ORDER BY executions) FROM program_stats WHERE run_id = $1),
            (SELECT [sum(occurrences)] FROM _ops WHERE run_id = $1 AND side = 'device')
        )
    """
    first, second = (fetch(connection, Query(counts, [run_id])).rows for run_id in ids)
    return first == second


def _uncertainties_pct(connection: Connection, ids: list[str], basis: str) -> tuple[float, float]:
    """Half of a 95% interval for the change: on a steady machine, and with a CPU's drift."""
    between_runs = noise.run_noise(connection, ids)
    spread = """
        SELECT greatest(t.error_us, t.stddev_us / 2) / t.time_us, r.platform
        FROM step_times AS t JOIN runs AS r USING (run_id)
        WHERE run_id = ? AND t.basis = ?
    """
    errors, drifting = [], []
    for run_id in ids:
        ((within_run, platform),) = fetch(connection, Query(spread, [run_id, basis])).rows
        if between_runs is not None:
            least = between_runs
        elif platform == "cpu":
            least = _LEAST_CPU_ERROR
        else:
            least = _LEAST_ERROR_OF_ONE_STEP if within_run is None else _LEAST_ERROR
        errors.append(max(within_run or 0, least))
        may_drift = platform == "cpu" and between_runs is None
        drifting.append(max(errors[-1], noise.CPU_DRIFT) if may_drift else errors[-1])
    return 100 * _Z_95 * math.hypot(*errors), 100 * _Z_95 * math.hypot(*drifting)


def _verdict(change_pct: float, uncertainty_pct: float) -> str:
    # As a ratio, so that swapping the runs mirrors the verdict.
    if 100 * abs(math.log1p(change_pct / 100)) > uncertainty_pct:
        return "slower" if change_pct > 0 else "faster"
    return "no change" if uncertainty_pct <= _WIDEST_USEFUL_PCT else "inconclusive"
