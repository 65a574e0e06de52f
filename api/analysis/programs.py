"""Two runs' programs, pair by pair."""

from collections.abc import Mapping
from dataclasses import replace

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, fetch
from ..units import duration
from . import weighing
from .series import Record
from .weighing import CHANGES, AllMeasures, Finding, Sides

_LEAST_PCT = 1
_ENOUGH_PCT = 90
_FEW = 0.5

_PAIRS = """WITH pairs AS MATERIALIZED (FROM _program_pairs(?, ?))
SELECT
    concat_ws(' ', n.program, n.inputs) AS name,
    b.identity AS base_identity,
    n.identity AS new_identity,
    n.matched_by,
    b.per_step AS base_per_step,
    n.per_step AS new_per_step,
    b.compile_us AS base_compile_us,
    n.compile_us AS new_compile_us,
    abs(ln(
        nullif((n.mean_us + n.compile_us) / nullif(n.median_us, 0), 0)
        / nullif((b.mean_us + b.compile_us) / nullif(b.median_us, 0), 0)
    )) > ln(1.5) AS has_other_tail,
    b.is_main AS was_main,
    n.is_main,
    greatest(b.wall_pct, n.wall_pct) AS most_pct,
    b.wall_pct AS base_pct,
    n.wall_pct AS new_pct
FROM pairs AS b JOIN pairs AS n USING (pair_key)
WHERE n.is_new AND NOT b.is_new AND n.matched_by <> 'name'
ORDER BY most_pct DESC, name"""

_COMPILING_ALONE = """\
SELECT concat_ws(' ', program, inputs), is_new, compile_us
FROM _program_pairs(?, ?)
QUALIFY matched_by IS NULL
    AND compile_us * executions >= 0.1 * sum(wall_time_us) OVER (PARTITION BY is_new)"""


def pairs(connection: Connection, run_ids: list[str]) -> list[Record]:
    return fetch(connection, Query(_PAIRS, run_ids)).records()


def lone_main(pairs: list[Record]) -> Record | None:
    mains = [pair for pair in pairs if pair["is_main"] and pair["was_main"]]
    return mains[0] if len(mains) == 1 else None


def main_has_changed(pairs: list[Record]) -> bool:
    """Whether the runs have different main programs, as they may with another mix of requests."""
    was, now = ({pair["name"] for pair in pairs if pair[key]} for key in ("was_main", "is_main"))
    return bool(was and now and was.isdisjoint(now))


def steps_differ(pairs: list[Record]) -> bool:
    """Whether the loops were cut at different levels: the largest program runs another number of
    times in a step, and some program is in every step of one run but in few of the other's."""
    counts = [sorted((pair["base_per_step"] or 0, pair["new_per_step"] or 0)) for pair in pairs]
    is_nested = any(more >= 1 and fewer <= _FEW for fewer, more in counts)
    return is_nested and counts[0][0] <= _FEW * counts[0][1]


def is_worth_judging(pair: Record) -> bool:
    """A capture's many tiny programs would only add false alarms."""
    compiles = pair["base_compile_us"] or pair["new_compile_us"]
    return pair["matched_by"] != "size" and bool(compiles or (pair["most_pct"] or 0) >= _LEAST_PCT)


def weigh(
    sides: Sides, measures: AllMeasures, pairs: list[Record], risk: float, *, busy_only: bool
) -> dict[str, Finding]:
    """By their medians, or by their means where only those show a tail that came or went."""

    def by(statistic: str, pair: Record) -> Finding | None:
        of_base = measures.get((f"program {statistic}", pair["base_identity"]), {})
        of_new = measures.get((f"program {statistic}", pair["new_identity"]), {})
        return weighing.weigh(sides, of_base, of_new, risk)

    findings = {}
    for pair in pairs:
        if not (median := by("median", pair)):
            continue
        findings[pair["name"]] = replace(median, subject="its median execution")
        compiles = pair["base_compile_us"] or pair["new_compile_us"]
        if median.verdict in CHANGES or not pair["has_other_tail"] or (compiles and busy_only):
            continue
        if (mean := by("mean", pair)) and mean.verdict in CHANGES:
            subject = "its mean execution" + ", with the compilation before it," * bool(compiles)
            findings[pair["name"]] = replace(mean, subject=subject)
    return findings


def compiling_alone(connection: Connection, run_ids: list[str]) -> dict[str, tuple[str, str]]:
    """A verdict and its reason for each program that only one run has, and that keeps compiling."""
    rows = fetch(connection, Query(_COMPILING_ALONE, run_ids)).rows
    if len({is_new for _, is_new, _ in rows}) > 1:
        return {}  # it may be one program under two names
    return {
        name: (
            "slower" if is_new else "faster",
            f"{name} is {'new' if is_new else 'gone'}, and with it {duration(wait_us)} of "
            "compilation for each execution.",
        )
        for name, is_new, wait_us in rows
    }


def cover(pairs: list[Record], findings: Mapping[str, Finding]) -> bool:
    """Whether the programs that got a clear verdict are nearly all of both runs."""
    clear = {name for name, found in findings.items() if found.verdict != "inconclusive"}
    return all(
        sum(pair[share] or 0 for pair in pairs if pair["name"] in clear) >= _ENOUGH_PCT
        for share in ("base_pct", "new_pct")
    )
