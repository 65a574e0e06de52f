"""Two runs' programs, pair by pair."""

from collections.abc import Mapping

from ...sql.connections import Connection
from ...sql.queries import Query, fetch
from . import weighing
from .series import Record
from .weighing import AllMeasures, Finding, Sides

_LEAST_PCT = 1
_ENOUGH_PCT = 90

_PAIRS = """WITH pairs AS MATERIALIZED (FROM _program_pairs(?, ?))
SELECT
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


def pairs(connection: Connection, run_ids: list[str]) -> list[Record]:
    return fetch(connection, Query(_PAIRS, run_ids)).records()


def lone_main(pairs: list[Record]) -> Record | None:
    mains = [pair for pair in pairs if pair["is_main"] and pair["was_main"]]
    return mains[0] if len(mains) == 1 else None


def main_has_changed(pairs: list[Record]) -> bool:
    """As it may with the mix of requests."""
    mains = [pair for pair in pairs if pair["is_main"] or pair["was_main"]]
    return bool(mains) and all(pair["is_main"] != pair["was_main"] for pair in mains)


def is_worth_judging(pair: Record) -> bool:
    """A capture's many tiny programs would only add false alarms."""
    return pair["matched_by"] != "size" and (pair["most_pct"] or 0) >= _LEAST_PCT


def weigh(
    sides: Sides, measures: AllMeasures, pairs: list[Record], risk: float
) -> dict[str, Finding]:
    findings = {}
    for pair in pairs:
        of_base = measures.get(("program", pair["base_identity"]), {})
        of_new = measures.get(("program", pair["new_identity"]), {})
        if found := weighing.weigh(sides, of_base, of_new, risk):
            findings[pair["name"]] = found
    return findings


def cover(pairs: list[Record], findings: Mapping[str, Finding]) -> bool:
    """Whether the programs that got a clear verdict are nearly all of both runs."""
    clear = {name for name, found in findings.items() if found.verdict != "inconclusive"}
    return all(
        sum(pair[share] or 0 for pair in pairs if pair["name"] in clear) >= _ENOUGH_PCT
        for share in ("base_pct", "new_pct")
    )
