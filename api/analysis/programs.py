"""Two runs' programs, pair by pair."""

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, fetch
from .series import Record

_LEAST_PCT = 1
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

_UNMATCHED_COMPILE_TIMES = """\
SELECT concat_ws(' ', program, inputs), is_new, compile_us
FROM _program_pairs(?, ?)
QUALIFY matched_by IS NULL
    AND compile_us * executions >= 0.1 * sum(wall_time_us) OVER (PARTITION BY is_new)"""


def pairs(connection: Connection, run_ids: list[str]) -> list[Record]:
    return fetch(connection, Query(_PAIRS, run_ids)).records()


def main_has_changed(pairs: list[Record]) -> bool:
    """Whether the runs have different main programs, as they may with another mix of requests."""
    was, now = ({pair["name"] for pair in pairs if pair[key]} for key in ("was_main", "is_main"))
    return bool(was and now and was.isdisjoint(now))


def steps_differ(pairs: list[Record]) -> bool:
    """Whether the loops were split into steps at different levels: the largest program runs a
    different number of times per step, and some program is in every step of one run but in few of
    the other's."""
    counts = [sorted((pair["base_per_step"] or 0, pair["new_per_step"] or 0)) for pair in pairs]
    is_nested = any(more >= 1 and fewer <= _FEW for fewer, more in counts)
    return is_nested and counts[0][0] <= _FEW * counts[0][1]


def worth_judging(pairs: list[Record], *, beside_step: bool) -> list[Record]:
    """The programs that get a verdict. Tiny ones would only add false alarms, and so would a loop's
    only program if its step is judged already."""
    found = [
        pair
        for pair in pairs
        if pair["matched_by"] != "size"
        if pair["base_compile_us"]
        or pair["new_compile_us"]
        or (pair["most_pct"] or 0) >= _LEAST_PCT
    ]
    is_lone = len(found) == 1 and found[0]["is_main"] and found[0]["was_main"]
    return [] if is_lone and beside_step else found


def unmatched_compile_times(connection: Connection, run_ids: list[str]) -> dict[str, float]:
    """Compile time per execution, for programs that keep compiling and that only one run has. It is
    negative for those of the first run."""
    rows = fetch(connection, Query(_UNMATCHED_COMPILE_TIMES, run_ids)).rows
    if len({is_new for _, is_new, _ in rows}) > 1:
        return {}  # it may be one program under two names
    return {name: time_us if is_new else -time_us for name, is_new, time_us in rows}
