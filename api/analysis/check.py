"""The regression gate: is a run slower than its baseline beyond the noise, or over budget?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects.conditions import Conditions
from . import comparability, history, noise, versions
from .diff import diff
from .history import Record

if TYPE_CHECKING:
    import polars

FIGURES = ("step_time_us", "baseline_us", "change_pct", "noise_pct", "budget_ms", "basis")

_TOP_OPS = 5
_USELESS_NOISE_PCT = 25


@dataclass(frozen=True)
class Check:
    """`verdict` is slower, faster, no change, inconclusive, over budget or within budget.

    `noise_pct` is the slowdown that noise could explain. `ops` are the rows that moved most in
    the diff against the newest of `baseline_runs`, when the run is slower or faster.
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

    @property
    def ops(self) -> "polars.DataFrame":
        return self.ops_table.frame()

    def to_dict(self) -> dict[str, Any]:
        return {
            "run_id": self.run.run_id,
            "name": self.run.name,
            **{name: getattr(self, name) for name in ("passed", "verdict", *FIGURES)},
            "baseline_runs": [each.name for each in self.baseline_runs],
            "reasons": self.reasons,
            "warnings": self.warnings,
            "ops": self.ops_table.records(),
        }


class _NoBaselineError(OpledgerError):
    """A budget can still be judged."""


def check(
    connection: Connection,
    run: Run,
    *,
    against: Run | None = None,
    budget_ms: float | None = None,
    labels: Mapping[str, object] | None = None,
) -> Check:
    if budget_ms is not None and not 0 < budget_ms < math.inf:
        raise OpledgerError(f"A budget is a positive number of milliseconds, not {budget_ms}.")
    if against and labels:
        raise OpledgerError("Labels choose a baseline from the history; --against names one.")
    if against and against.run_id == run.run_id:
        raise OpledgerError(f"{run} cannot be its own baseline. Name another run.")
    record = _record(connection, run)
    if not record["step_time_us"] and (budget_ms is not None or against is None):
        raise _no_step_time(record)
    if against:
        result = _against_run(connection, record, _record(connection, against))
    else:
        try:
            result = _against_history(connection, record, labels)
        except _NoBaselineError as error:
            if budget_ms is None:
                raise OpledgerError(
                    f"{error} Name a baseline with --against, or give --budget-ms."
                ) from None
            time, basis = record["step_time_us"], record["step_basis"]
            note = f"Only the budget was checked. {error}"
            result = Check(run, True, "within budget", time, basis, warnings=[note])
    if mixed := versions.mixed(connection, [run, *result.baseline_runs]):
        result = _across_versions(result, mixed)
    if budget_ms is not None:
        result = _with_budget(result, record["step_time_us"] / 1e3, budget_ms)
    own = comparability.run_warnings(
        connection, [run, against] if against else [run], named=True, said_mixed=bool(mixed)
    )
    return replace(result, warnings=result.warnings + own)


def _record(connection: Connection, run: Run) -> Record:
    return fetch(connection, Query("FROM runs WHERE run_id = ?", [run.run_id])).records()[0]


def _run(record: Record) -> Run:
    return Run(record["run_id"], record["name"])


def _no_step_time(record: Record) -> OpledgerError:
    if not record["busy_time_us"]:
        return OpledgerError(f"{record['name']} has no ops on a device, so it cannot be checked.")
    return OpledgerError(
        f"{record['name']} has no step time to check. Annotate its steps, or name its main "
        "program with `opledger rebuild RUN --program NAME`."
    )


def _step_times(connection: Connection, record: Record) -> dict[str, tuple[float, float]]:
    """The mean in µs and its relative error on each basis, the run's own first."""
    rows = connection.execute(
        "SELECT basis, mean_ps / 1e6, coalesce(error_ps, 0) / mean_ps FROM _step_times "
        "WHERE run_id = ? AND mean_ps > 0 ORDER BY basis = ? DESC, basis",
        [record["run_id"], record["step_basis"]],
    ).fetchall()
    return {basis: (mean, error) for basis, mean, error in rows}


def _against_history(
    connection: Connection, record: Record, labels: Mapping[str, object] | None
) -> Check:
    if record["model"] is None:
        raise _NoBaselineError(f"{record['name']} is filed under no model, so it has no history.")
    where = Conditions()
    where.add_run_filters(record["model"], None, labels)
    history.require_comparable(where, record)
    where.add("step_time_us > 0")
    text = (
        "SELECT run_id, name, step_time_us, statistics_version FROM runs "
        f"WHERE ({where}) OR run_id = ? ORDER BY {history.OLDEST_FIRST}"
    )
    rows = connection.execute(text, [*where.parameters, record["run_id"]]).fetchall()
    earlier = rows[: [row[0] for row in rows].index(record["run_id"])][-noise.RECENT_RUNS :]
    alike = [row for row in earlier if row[3] == record["statistics_version"]]
    if len(alike) >= noise.LASTING_RUNS:
        earlier = alike
    if len(earlier) < noise.LASTING_RUNS:
        raise _NoBaselineError(
            f"The history is too short to judge: {record['name']} has {len(earlier)} earlier "
            f"comparable run(s) of {record['model']}, and a baseline takes {noise.LASTING_RUNS}."
        )
    baseline = noise.recent_baseline([row[2] for row in earlier])
    basis = record["step_basis"]
    time, error = _step_times(connection, record)[basis]
    members = [Run(*earlier[i][:2]) for i in baseline.members]
    margin = baseline.margin(error)
    result = _judge(connection, _run(record), time, basis, baseline, margin, members)
    return _allowing_drift(result, baseline, record)


def _against_run(connection: Connection, record: Record, base: Record) -> Check:
    run, against = _run(record), _run(base)
    times, base_times = _step_times(connection, record), _step_times(connection, base)
    if basis := next((each for each in times if each in base_times), None):
        (time, error), (base_time, base_error) = times[basis], base_times[basis]
    else:
        whole = diff(connection, against, run)
        if whole.verdict == "inconclusive" or not whole.base_us or not whole.new_us:
            raise _no_step_time(base if times else record)
        basis, time, base_time, error, base_error = whole.basis, whole.new_us, whole.base_us, 0, 0
    # The history's noise is that of the run's own basis, and says nothing of another.
    is_own_basis = basis == record["step_basis"]
    peers = noise.peer_times(connection, [run.run_id, against.run_id]) if is_own_basis else []
    baseline = noise.named_baseline(base_time, peers)
    margin = baseline.margin(error, base_error)
    result = _judge(connection, run, time, basis, baseline, margin, [against])
    result = _allowing_drift(result, baseline, record)
    setups = [history.describe_setup(each) for each in (base, record)]
    if setups[0] != setups[1]:
        result.warnings.append(
            f"The runs are not comparable: {against} is on {setups[0]}; {run} is on {setups[1]}."
        )
    if basis == "step" and base["step_name"] != record["step_name"]:
        names = f"{base['step_name']} and {record['step_name']}"
        result.warnings.append(f"The runs' steps have different names: {names}.")
    if base["model"] != record["model"]:
        result.warnings.append("The runs are filed under different models.")
    if basis == "capture":
        result.warnings.append("With no steps in common, total busy time was compared.")
    return result


def _allowing_drift(result: Check, baseline: noise.Baseline, record: Record) -> Check:
    """As in a diff, a change that an unmeasured CPU's drift could explain decides nothing."""
    if record["platform"] != "cpu" or baseline.degrees is not None:
        return result
    margin = baseline.margin(noise.CPU_DRIFT, noise.CPU_DRIFT)
    is_within = baseline.verdict(result.step_time_us or 0, margin) == "no change"
    if result.verdict not in ("slower", "faster") or not is_within:
        return result
    noise_pct = 100 * math.expm1(margin)
    return replace(
        result,
        passed=True,
        verdict="inconclusive",
        noise_pct=noise_pct,
        reasons=[f"{result.change_pct:+.1f}%, within the drift of {noise_pct:.1f}%."],
        warnings=[noise.DRIFT_WARNING],
    )


def _judge(
    connection: Connection,
    run: Run,
    time_us: float,
    basis: str,
    baseline: noise.Baseline,
    margin: float,
    members: list[Run],
) -> Check:
    verdict = baseline.verdict(time_us, margin)
    change_pct, noise_pct = 100 * (time_us / baseline.value - 1), 100 * math.expm1(margin)
    source = members[0].name if len(members) == 1 else f"the mean of {len(members)} earlier runs"
    side = "within" if verdict == "no change" else "beyond"
    reason = f"{change_pct:+.1f}% against {source}, {side} the noise of {noise_pct:.1f}%."
    warnings, ops = [], Table([], [])
    if baseline.degrees is None:
        warnings.append(
            f"Measuring the noise between runs takes {noise.FEWEST_FOR_NOISE} other comparable "
            f"runs of the model, so at least {noise.ASSUMED_NOISE:.0%} per run is assumed."
        )
    if verdict != "no change":
        slower = verdict == "slower"
        ops = history.movers(connection, members[-1], run, slower=slower, top=_TOP_OPS)
    elif noise_pct > _USELESS_NOISE_PCT:
        verdict = "inconclusive"
        warnings.append(
            "Noise this large hides regressions. Keep a model's variants apart with --label, or "
            "use more steps or a quieter machine."
        )
    return Check(
        run,
        passed=verdict != "slower",
        verdict=verdict,
        step_time_us=time_us,
        basis=basis,
        baseline_us=baseline.value,
        change_pct=change_pct,
        noise_pct=noise_pct,
        baseline_runs=members,
        reasons=[reason],
        warnings=warnings,
        ops_table=ops,
    )


def _across_versions(result: Check, warning: str) -> Check:
    """Nothing is blamed on the program, but a run that looks slower does not pass."""
    reason = f"{result.change_pct:+.1f}% against a baseline that another release computed."
    return replace(
        result,
        verdict="inconclusive",
        reasons=[reason],
        warnings=[warning, *result.warnings],
        ops_table=Table([], []),
    )


def _with_budget(result: Check, time_ms: float, budget_ms: float) -> Check:
    is_over = time_ms > budget_ms
    side = "over" if is_over else "within"
    reason = f"A step takes {time_ms:.6g} ms, {side} the budget of {budget_ms:g} ms."
    return replace(
        result,
        passed=result.passed and not is_over,
        verdict="over budget" if is_over and result.verdict != "slower" else result.verdict,
        budget_ms=budget_ms,
        reasons=[*result.reasons, reason],
    )
