"""The gate that ignores time: does a run do more work than its baseline?"""

import math
from collections.abc import Mapping
from dataclasses import replace

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ...sql.store.runs import Run, RunRef
from ..selects import changes
from ..units import amount
from . import baselines, comparability, diff, series
from .causes import WORK_CAUSES
from .check import Check, without_baseline
from .series import Record

TOLERANCE_PCT = 2.0

_TOP_OPS = 5
_LEAST_COVERAGE_PCT = 90
_MEASURES = {
    "flops": ("FLOPs", "FLOP"),
    "bytes": ("Bytes accessed", "B"),
    "collective_bytes": ("Collective bytes", "B"),
    "peak_memory_bytes": ("Peak memory", "B"),
    "program_bytes": ("The largest program's memory", "B"),
}

# A program's growth counts by its share, so that a helper of a few bytes cannot fail a run.
_WORK = """\
SELECT *, coalesce(
    new_value > (1 + $3 / 100) * coalesce(base_value, 0)
    AND (program IS NULL OR share_pct > least($3, 1)), false
) AS has_grown
FROM work_diff($1, $2)
ORDER BY program NULLS FIRST, list_position($4, measure)"""

_RECOMPILED = """\
SELECT coalesce(function_name, 'A function') AS name
FROM _compilations
WHERE is_avoidable AND run_id IN ($1, $2)
GROUP BY name
HAVING bool_and(run_id = $2)
ORDER BY name"""


def check_work(
    connection: Connection,
    run: Run,
    against: RunRef | None,
    labels: Mapping[str, object] | None,
    tolerance_pct: float | None,
    *,
    allow_no_baseline: bool = False,
) -> Check:
    tolerance = TOLERANCE_PCT if tolerance_pct is None else tolerance_pct
    if not 0 <= tolerance < math.inf:
        raise OpledgerError(f"A tolerance is a percentage from 0 up, not {tolerance}.")
    (record,) = series.records_of(connection, [run])
    try:
        baseline = baselines.choose(connection, record, against, labels, fewest=1)
    except baselines.NoBaselineError as error:
        if allow_no_baseline:
            return replace(without_baseline(record), reasons=[str(error)], judged="work")
        raise OpledgerError(f"{error} Name a baseline with --against.") from None
    records = before, after = baseline.nearest, record
    base = series.run_of(before)
    basis = diff.headline(connection, base, run, busy_only=False)["basis"]
    for record in records:
        _require_work(connection, record)
    ids = [base.run_id, run.run_id]
    work = fetch(connection, Query(_WORK, [*ids, tolerance, list(_MEASURES)]))
    if not any(row["measure"] in ("flops", "bytes") for row in work.records()):
        raise OpledgerError(
            f"{base} and {run} have no steps or programs to compare work by. Mark the steps in "
            "both: in PyTorch, give the profiler a schedule and call its step()."
        )
    grown = [_growth(row, basis) for row in work.records() if row["has_grown"]]
    others = [*_wider_dtypes(connection, ids), *_recompilations(connection, ids)]
    verdict = "more work" if grown or others else "no more work"
    reasons = [*grown, *others] or [
        f"Against {base}, nothing grew by more than {tolerance:g}%, no layer has a wider type, "
        "and nothing new was compiled again."
    ]
    if grown and not others and before["flops_coverage_pct"] < after["flops_coverage_pct"] - 10:
        verdict = "inconclusive"
        reasons.append(f"Less of the work of {base} is known, which may be all that differs.")
    warnings = baseline.warnings + [
        f"The work of {each['name']} is known for only {each['flops_coverage_pct']:.0f}% of its "
        "busy time, and the rest was not checked."
        for each in records
        if each["flops_coverage_pct"] < _LEAST_COVERAGE_PCT
    ]
    alike = [each | {"step_basis": None} for each in records]  # the basis matters only for time
    warnings += comparability.comparability_warnings(alike, basis)
    warnings += comparability.run_warnings(connection, [base, run])
    return Check(
        run,
        passed=verdict == "no more work",
        verdict=verdict,
        step_time_us=None,
        basis=basis,
        baseline_runs=[base],
        reasons=reasons,
        warnings=warnings,
        ops_table=_changed_ops(connection, ids) if verdict == "more work" else Table([], []),
        judged="work",
        work_table=work,
    )


def _require_work(connection: Connection, record: Record) -> None:
    if record["flops_coverage_pct"] is None:
        query = Query(
            "SELECT note FROM op_work WHERE run_id = ? AND flops IS NULL "
            "GROUP BY note ORDER BY sum(self_time_us) DESC LIMIT 1",
            [record["run_id"]],
        )
        why = "".join(f" Of most of its ops: {note}" for (note,) in fetch(connection, query).rows)
        raise OpledgerError(f"The work of {record['name']} is not known.{why}")


def _growth(row: Record, basis: str) -> str:
    name, unit = _MEASURES[row["measure"]]
    if row["program"]:
        name += f" per execution of {row['program']}"
    elif basis in ("step", "repeat") and not row["measure"].startswith(("peak", "program")):
        name += " per step"
    change = "" if row["change_pct"] is None else f" ({row['change_pct']:+.1f}%)"
    was = amount(row["base_value"], unit) if row["base_value"] else "none"
    return f"{name}: {was} → {amount(row['new_value'], unit)}{change}."


def _wider_dtypes(connection: Connection, ids: list[str]) -> list[str]:
    rows = fetch(connection, Query("FROM _wider_dtypes(?, ?) ORDER BY layer", ids)).rows
    lines = [
        f"{layer} computes in {dtype}, where it had {bits} bits"
        + (f", at {source}." if source else ".")
        for layer, dtype, bits, source in rows[:_TOP_OPS]
    ]
    if len(rows) > _TOP_OPS:
        lines.append(f"So do {len(rows) - _TOP_OPS:,} more layers.")
    return lines


def _recompilations(connection: Connection, ids: list[str]) -> list[str]:
    rows = fetch(connection, Query(_RECOMPILED, ids)).rows
    return [f"{name} is compiled again during the capture." for (name,) in rows]


def _changed_ops(connection: Connection, ids: list[str]) -> Table:
    table = fetch(connection, changes.diff_rows(ids[0], ids[1], "op"))
    cause = table.columns.index("cause")
    return Table(table.columns, [row for row in table.rows if row[cause] in WORK_CAUSES][:_TOP_OPS])
