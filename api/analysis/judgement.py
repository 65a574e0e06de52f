"""The one verdict on a run against a baseline, for `diff` and `check` alike.

docs/comparing.md has the rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...sql.connections import Connection
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects import changes
from ..units import duration
from . import noise, series, weighing
from .series import Record
from .weighing import CHANGES, Finding, Sides

# What the measures beside the headline share, so that they add little to its false alarms.
_FURTHER_RISK = 0.01
_LEAST_PROGRAM_PCT = 1
_ENOUGH_PROGRAMS_PCT = 90
_UNEVEN = 1.25
_PERIODS = {
    "mean period": "Some executions start late. The mean time from one start to the next",
    "period": "The period, from one execution's start to the next,",
}

_PAIRS = """SELECT
    concat_ws(' ', n.program, n.inputs) AS name,
    b.identity AS base_identity,
    n.identity AS new_identity,
    n.matched_by,
    b.is_main AS was_main,
    n.is_main,
    greatest(b.wall_pct, n.wall_pct) AS most_pct,
    b.wall_pct AS base_pct,
    n.wall_pct AS new_pct
FROM pairs AS b JOIN pairs AS n USING (pair_key)
WHERE n.is_new AND NOT b.is_new
ORDER BY most_pct DESC, name"""

# The counts alone, as programs may have been renamed. Without programs, as in eager TensorFlow or
# another tool's report, the ops' occurrences stand in.
_COUNTS = """SELECT coalesce(
    (SELECT list(executions ORDER BY executions) FROM program_stats WHERE run_id = $1),
    (SELECT [sum(occurrences)] FROM _ops WHERE run_id = $1 AND side = 'device')
)"""


@dataclass
class Judgement:
    """`judged` names what the verdict rests on: the headline's time, a period, or programs."""

    basis: str
    headline: Finding | None = None
    periods: dict[str, Finding] = field(default_factory=dict)
    programs: dict[str, Finding] = field(default_factory=dict)
    verdict: str = "inconclusive"
    judged: str = "time"
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_programs_to_judge: bool = False

    @property
    def findings(self) -> list[Finding]:
        headline = [self.headline] if self.headline else []
        return [*headline, *self.periods.values(), *self.programs.values()]

    def with_verdicts(self, programs: Table) -> Table:
        """Rows of program_diff, each with its own verdict."""
        rows = []
        for row, record in zip(programs.rows, programs.records(), strict=True):
            found = self.programs.get(record["name"]) if record["status"] == "matched" else None
            rows.append((*row, found and found.noise_pct, found and found.verdict))
        return Table([*programs.columns, "noise_pct", "verdict"], rows)


def against_run(
    connection: Connection, base: Record, new: Record, basis: str, *, busy_only: bool
) -> Judgement:
    # Taken from the newer of the two, so that swapping them changes nothing.
    newer = max(base, new, key=lambda each: (each["started_at"], each["run_id"]))
    alike = [
        each
        for each in series.others(connection, newer)
        if each["run_id"] not in (base["run_id"], new["run_id"])
    ]
    peers = [each for each in alike if each["input_shapes"] == newer["input_shapes"]]
    is_pooled = series.commit_of(base) != series.commit_of(new) and all(
        base[key] == new[key] for key in series.SHARED
    )
    sides = Sides(
        new=_runs([new, *series.repeats(new, alike if is_pooled else [])]),
        base=_runs([base, *series.repeats(base, alike if is_pooled else [])]),
        others=_runs(peers[-noise.RECENT_RUNS :]),
    )
    return _judge(connection, sides, basis, busy_only)


def against_history(
    connection: Connection,
    earlier: Sequence[Record],
    samples: Sequence[Record],
    *,
    busy_only: bool,
) -> Judgement:
    """`samples` are the run and the repeats of its commit."""
    sides = Sides(new=_runs(samples), base=[], others=_runs(earlier))
    return _judge(connection, sides, samples[0]["step_basis"], busy_only)


def program_rows(connection: Connection, result: Judgement, base: Run, run: Run) -> Table:
    query = changes.diff_rows(base.run_id, run.run_id, "program")
    return result.with_verdicts(fetch(connection, query))


def _runs(records: Sequence[Record]) -> list[Run]:
    return [series.run_of(each) for each in records]


def _judge(connection: Connection, sides: Sides, basis: str, busy_only: bool) -> Judgement:
    measures = weighing.measures(connection, sides)
    run, reference = sides.new[0], (sides.base or sides.others[::-1])[0]
    ids = [reference.run_id, run.run_id]
    query = Query(f"WITH pairs AS MATERIALIZED (FROM _program_pairs(?, ?))\n{_PAIRS}", ids)
    pairs = fetch(connection, query).records()
    result = Judgement(basis)

    def weigh(name: str, risk: float, *, is_headline: bool = False) -> Finding | None:
        found = measures.get((basis, name), {})
        return weighing.weigh(sides, found, found, risk, is_headline=is_headline)

    if _has_headline(connection, ids, basis, pairs, is_named=bool(sides.base)):
        name = "busy time" if busy_only and basis == "step" else "time"
        result.headline = weigh(name, noise.RISK, is_headline=True)
    mains = [pair for pair in pairs if pair["is_main"] and pair["was_main"]]
    headline_pair = (
        mains[0] if result.headline and basis == "execution" and len(mains) == 1 else None
    )
    large = [
        pair
        for pair in pairs
        if pair is not headline_pair
        and pair["matched_by"] != "size"
        and (pair["most_pct"] or 0) >= _LEAST_PROGRAM_PCT
    ]
    has_period = result.headline and basis == "execution" and not busy_only
    periods = _periods(measures, [reference, run]) if has_period else []
    risk = (_FURTHER_RISK if result.headline else noise.RISK) / max(len(large) + len(periods), 1)
    result.periods = {name: found for name in periods if (found := weigh(name, risk))}
    for pair in large:
        both = (
            measures.get(("program", pair[key]), {}) for key in ("base_identity", "new_identity")
        )
        if found := weighing.weigh(sides, next(both), next(both), risk):
            result.programs[pair["name"]] = found
    result.has_programs_to_judge = bool(result.programs) and basis != "step"
    _conclude(result, large)
    if headline_pair and result.headline:
        result.programs[headline_pair["name"]] = result.headline
    return result


def _has_headline(
    connection: Connection, ids: list[str], basis: str, pairs: list[Record], *, is_named: bool
) -> bool:
    """Totals say little of runs that did different amounts. And in a mix of requests, which program
    is the main one may change."""
    if basis == "capture":
        first, second = (fetch(connection, Query(_COUNTS, [run_id])).rows for run_id in ids)
        return is_named and first == second
    kept = {
        pair["is_main"] == pair["was_main"] for pair in pairs if pair["is_main"] or pair["was_main"]
    }
    return basis == "step" or kept != {False}


def _periods(
    measures: dict[tuple[str, str], dict[Run, weighing.Measure]], runs: list[Run]
) -> list[str]:
    medians, means = (measures.get(("execution", name), {}) for name in ("period", "mean period"))
    is_uneven = any(
        means[run].time_us > _UNEVEN * medians[run].time_us for run in runs if run in means
    )
    return ["mean period", "period"] if is_uneven else ["period"]


def _conclude(result: Judgement, programs: list[Record]) -> None:
    """A slower program comes first, then what the loop's owner feels, then the busy time."""
    headline = result.headline
    result.verdict = headline.verdict if headline else "inconclusive"
    changed = [name for name, found in result.periods.items() if found.verdict in CHANGES]
    if headline and changed:
        period = result.periods[changed[0]]
        if period.verdict != headline.verdict or is_in_gaps(period.change_us, headline.change_us):
            result.judged, result.verdict = changed[0], period.verdict
    elif result.verdict == "no change" and "period" in result.periods:
        result.verdict = result.periods["period"].verdict
        result.judged = "period" if result.verdict == "inconclusive" else "time"
    if headline and result.judged in _PERIODS:
        result.reasons.append(
            _period_reason(result.judged, result.periods[result.judged], headline)
        )

    verdicts = {found.verdict for found in result.programs.values()}
    if result.has_programs_to_judge:
        settled = [
            pair
            for pair in programs
            if (found := result.programs.get(pair["name"])) and found.verdict != "inconclusive"
        ]
        covered = min(sum(pair[key] for pair in settled) for key in ("base_pct", "new_pct"))
        if "slower" in verdicts and (result.verdict != "slower" or result.basis == "capture"):
            result.judged, result.verdict = "programs", "slower"
        elif "faster" in verdicts and (result.verdict not in CHANGES or result.basis == "capture"):
            if result.verdict != "slower":
                result.judged, result.verdict = "programs", "faster"
        elif not headline:
            result.judged = "programs"
            result.verdict = "no change" if covered >= _ENOUGH_PROGRAMS_PCT else "inconclusive"
    # Inside annotated steps, work may move from one program to another at no cost.
    said = result.reasons if result.basis != "step" else result.warnings
    for name, found in result.programs.items():
        if found.verdict in CHANGES and (
            result.basis != "step" or found.verdict == "slower" != result.verdict
        ):
            said.append(f"{name} is {found.verdict}: its median execution {_moved(found)}.")
    deciding = result.programs.values() if result.judged == "programs" else result.findings[:3]
    if result.verdict == "inconclusive" and any(found.may_be_drift for found in deciding):
        result.warnings.append(noise.DRIFT_WARNING)


def is_in_gaps(period_change_us: float, busy_change_us: float) -> bool:
    """Whether the busy time explains less than half of a period's change."""
    return busy_change_us / period_change_us < 0.5


def _moved(found: Finding) -> str:
    side = "beyond" if found.verdict in CHANGES else "within"
    return (
        f"went from {duration(found.base_us)} to {duration(found.new_us)} "
        f"({found.change_pct:+.1f}%, {side} the noise of {found.noise_pct:.1f}%)"
    )


def _period_reason(name: str, found: Finding, busy: Finding) -> str:
    is_between = found.verdict in CHANGES and is_in_gaps(found.change_us, busy.change_us)
    where = " The change is between executions." if is_between else ""
    return f"{_PERIODS[name]} {_moved(found)}.{where} If the gaps mean nothing, use --busy-only."
