"""The regression gate: is a run slower than its baseline beyond the noise, or over budget?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...sql.engine.connections import Connection
from ...sql.engine.displayed import Displayed
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Table
from ...sql.store.runs import Run, RunRef
from . import baselines, comparability, diff, evidence, series, verdict, versions
from .baselines import Baseline, NoBaselineError
from .levels import MOST_NOISE
from .noise import Change
from .series import Record

if TYPE_CHECKING:
    import polars

FIGURES = (
    *("step_time_us", "baseline_us", "change_pct", "noise_pct", "budget_ms", "basis"),
    *("period_us", "baseline_period_us"),
)

_TOP_OPS = 5


@dataclass(frozen=True)
class Check(Displayed):
    """`verdict` is slower, faster, no change, inconclusive, over budget, within budget or
    no baseline.

    `noise_pct` is the slowdown that noise could explain. `ops` are the rows that moved most in
    the diff against the newest of `baseline_runs`, when the run is slower or faster. `judged` and
    `programs` are as in a diff. If `judged` is work, the verdict is more work, no more work or
    inconclusive, `work` has the measures, and `ops` the rows whose work changed.
    """

    run: Run
    passed: bool
    verdict: str
    step_time_us: float | None
    basis: str
    baseline_us: float | None = None
    change_pct: float | None = None
    noise_pct: float | None = None
    budget_ms: float | None = None
    baseline_runs: list[Run] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ops_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    period_us: float | None = None
    baseline_period_us: float | None = None
    judged: str = "time"
    programs_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    work_table: Table = field(default_factory=lambda: Table([], []), repr=False)

    @property
    def work(self) -> "polars.DataFrame":
        return self.work_table.frame()

    @property
    def programs(self) -> "polars.DataFrame":
        return self.programs_table.frame()

    @property
    def ops(self) -> "polars.DataFrame":
        return self.ops_table.frame()

    def to_dict(self) -> dict[str, Any]:
        return {
            "run_id": self.run.run_id,
            "name": self.run.name,
            **{name: getattr(self, name) for name in ("passed", "verdict", *FIGURES, "judged")},
            "baseline_runs": [each.name for each in self.baseline_runs],
            "reasons": self.reasons,
            "warnings": self.warnings,
            "ops": self.ops_table.records(),
            "programs": self.programs_table.records(),
            "work": self.work_table.records(),
        }


def check(
    connection: Connection,
    run: Run,
    *,
    against: RunRef | None = None,
    budget_ms: float | None = None,
    labels: Mapping[str, object] | None = None,
    busy_only: bool = False,
    allow_no_baseline: bool = False,
) -> Check:
    if budget_ms is not None and not 0 < budget_ms < math.inf:
        raise OpledgerError(f"A budget is a positive number of milliseconds, not {budget_ms}.")
    (record,) = series.records_of(connection, [run])
    if not record["step_time_us"] and (budget_ms is not None or not record["busy_time_us"]):
        raise _no_step_time(record)
    try:
        baseline = baselines.choose(connection, record, against, labels)
    except NoBaselineError as error:
        if budget_ms is not None:
            note = f"Only the budget was checked. {error}"
            result = replace(without_baseline(record), verdict="within budget", warnings=[note])
        elif allow_no_baseline:
            result = replace(without_baseline(record), reasons=[str(error)])
        elif not record["step_time_us"]:
            raise OpledgerError(f"{_no_step_time(record)} {error}") from None
        else:
            way_out = "Name a baseline with --against, or give --budget-ms."
            raise OpledgerError(f"{error} {way_out}") from None
        result.warnings.extend(comparability.run_warnings(connection, [run], named=True))
    else:
        result = _against(connection, record, baseline, busy_only)
    return result if budget_ms is None else _with_budget(result, record, budget_ms, busy_only)


def without_baseline(record: Record) -> Check:
    time_us, basis, period_us = (record[key] for key in ("step_time_us", "step_basis", "period_us"))
    return Check(series.run_of(record), True, "no baseline", time_us, basis, period_us=period_us)


def _no_step_time(record: Record) -> OpledgerError:
    if not record["busy_time_us"]:
        return OpledgerError(f"{record['name']} has no ops on a device, so it cannot be checked.")
    return OpledgerError(
        f"{record['name']} has no step time to check. Annotate its steps, or name its main "
        "program with `opledger rebuild RUN --program NAME`."
    )


def _against(connection: Connection, record: Record, baseline: Baseline, busy_only: bool) -> Check:
    measures = evidence.gather(connection, record, baseline, busy_only=busy_only)
    if not (measures.time or measures.programs):
        raise _no_step_time(baseline.nearest if record["step_time_us"] else record)
    found = verdict.decide(measures)
    time, deciding = found.time, found.time or next(iter(found.programs.values()))
    by_id = {each["run_id"]: each for each in baseline.runs}
    used = [by_id[each.run_id] for each in deciding.base][:: 1 if baseline.is_history else -1]
    run, base_runs = series.run_of(record), [series.run_of(each) for each in used]

    mixed = versions.mixed_releases_warning(connection, [run, *base_runs])
    warnings = [*filter(None, [mixed]), *baseline.warnings, *found.warnings]
    warnings += comparability.comparability_warnings([used[-1], record], measures.basis)
    if baseline.is_history:
        warnings += comparability.shape_warnings([*used, record])
    if measures.steps_differ:
        warnings.append(diff.why_no_headline(measures))
    if measures.basis == "capture" and time:
        warnings.append("With no steps in common, total busy time was compared.")
    if deciding.is_noise_assumed:
        warnings.append("Too few comparable runs show the noise between runs, so it is assumed.")
    named = [run] if baseline.is_history else [run, base_runs[-1]]
    warnings += comparability.run_warnings(
        connection, named, named=True, without_rebuild_hint=bool(mixed)
    )

    reasons = list(found.reasons)
    if time:
        said = _time_reason(time, base_runs)
        reasons = [said, *reasons] if found.rule.judged == "time" else [*reasons, f"In all: {said}"]
    elif not reasons:
        reasons = [f"{len(found.programs)} program(s) were compared per execution."]
    if measures.releases_differ:
        reasons = ["Another release computed the statistics of the baseline."]
    elif found.verdict == "inconclusive" and deciding.noise_pct > 100 * MOST_NOISE:
        varying = comparability.what_varies(connection, base_runs) if used[1:] else []
        if varying:
            listed = "; ".join(varying)
            reasons.append(
                f"The baseline's runs differ in {listed}. Keep variants apart with --label."
            )
    reasons += [found.remedy] if found.remedy else []

    ops = programs = Table([], [])
    has_moved = found.verdict == "faster" or not found.passed
    if time and has_moved and found.rule.judged == "time" and not measures.releases_differ:
        rows = diff.rows_of(connection, base_runs[-1], run, "op", busy_only=busy_only)
        ops = diff.movers(rows, slower=not found.passed, top=_TOP_OPS)
    if found.programs and measures.basis != "step" and not measures.releases_differ:
        programs = diff.program_rows(connection, found, base_runs[-1], run)
    return Check(
        run,
        passed=found.passed,
        verdict=found.verdict,
        step_time_us=time.new_us if time else None,
        basis=measures.basis,
        baseline_us=time.base_us if time else None,
        change_pct=time.change_pct if time else None,
        noise_pct=time.noise_pct if time else None,
        baseline_runs=base_runs,
        reasons=reasons,
        warnings=warnings,
        ops_table=ops,
        period_us=record["period_us"],
        baseline_period_us=used[-1]["period_us"],
        judged=found.rule.judged,
        programs_table=programs,
    )


def _time_reason(time: Change, base_runs: list[Run]) -> str:
    count = len(base_runs)
    source = base_runs[0].name if count == 1 else f"the mean of {count} earlier runs"
    samples = f" over {len(time.new)} runs of this commit" if time.new[1:] else ""
    side = "beyond" if time.is_clear else "within"
    return (
        f"{time.change_pct:+.1f}%{samples} against {source}, {side} the noise of "
        f"{time.noise_pct:.1f}%."
    )


def _with_budget(result: Check, record: Record, budget_ms: float, busy_only: bool) -> Check:
    time_us, what = record["step_time_us"], "A step, from its start to the next one's,"
    if busy_only:
        time_us, what = record["step_busy_us"], "The busy time of a step"
    elif record["step_basis"] == "execution" and record["statistics_version"] in (1, 2):
        time_us = record["period_us"] or time_us  # its step time is busy time
    is_over = time_us / 1e3 > budget_ms
    side = "over" if is_over else "within"
    reason = f"{what} takes {time_us / 1e3:.6g} ms, {side} the budget of {budget_ms:g} ms."
    return replace(
        result,
        passed=result.passed and not is_over,
        verdict="over budget" if is_over and result.verdict != "slower" else result.verdict,
        budget_ms=budget_ms,
        reasons=[*result.reasons, reason],
    )
