"""Which runs are comparable: those of one model and one setup. They make a series."""

import math
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ...sql.engine.connections import Connection
from ...sql.engine.queries import Query, fetch
from ...sql.store.runs import Run
from ..selects.conditions import Conditions

Record = dict[str, Any]

# Each column of `runs` that comparable runs share, and what to say of runs that do not.
SHARED = {
    "model": "are of different models",
    "device_kind": "ran on different devices",
    "device_count": "ran on different numbers of devices",
    "source": "were measured in different ways",
    "step_basis": "have steps of different bases",
}

_INFERRED_BASES = ("execution", "repeat")

BY_TIME = "started_at NULLS FIRST, ingested_at, run_id DESC"
_COMMIT = "coalesce(if(git_dirty, NULL, git_commit), run_id)"
# A commit that is measured again later keeps its place.
BY_COMMIT = f"min(started_at) OVER (PARTITION BY {_COMMIT}) NULLS FIRST, {BY_TIME}"
RECORDS = """SELECT * FROM runs
JOIN (SELECT run_id, input_shapes FROM _summaries) USING (run_id)
LEFT JOIN (
    SELECT run_id, min(value) FILTER (key = 'git_branch') AS git_branch,
        min(value) FILTER (key = 'with_stack') AS with_stack
    FROM _properties GROUP BY run_id
) USING (run_id)"""
_LIKE_FLOPS = 0.02


def records_of(connection: Connection, runs: Sequence[Run]) -> list[Record]:
    """Their rows of `runs`, with their branch and their main program's input shapes."""
    ids = [run.run_id for run in runs]
    query = Query(f"{RECORDS} WHERE run_id IN ({', '.join('?' * len(ids))})", ids)
    found = {record["run_id"]: record for record in fetch(connection, query).records()}
    return [found[run_id] for run_id in ids]


def run_of(record: Record) -> Run:
    return Run(record["run_id"], record["name"])


def commit_of(record: Record) -> str:
    """The key that repeated runs share: their commit. A run with uncommitted changes has its
    own."""
    return str((not record["git_dirty"] and record["git_commit"]) or record["run_id"])


def method_of(record: Record) -> object:
    """What changes a run's times though its program is the same: opledger's statistics version, and
    Python's tracer."""
    return record["statistics_version"], record["with_stack"]


def basis_of(record: Record) -> object:
    return _bases_like(record)


def shapes_of(record: Record) -> object:
    """PyTorch has no programs whose inputs could be known, so its FLOPs stand in."""
    return record["input_shapes"] or record["flops_per_step"]


def are_same_variant(first: Record, second: Record) -> bool:
    """Whether two runs of a series are known to differ in nothing but their code."""
    traits = method_of, basis_of, itemgetter("input_shapes")
    return all(each(first) == each(second) for each in traits) and have_like_flops(first, second)


def variants(records: Sequence[Record]) -> list[list[Record]]:
    """The runs grouped by variant, each group in the order given."""
    groups: list[list[Record]] = []
    for record in records:
        if group := next((each for each in groups if are_same_variant(each[-1], record)), None):
            group.append(record)
        else:
            groups.append([record])
    return groups


def have_like_flops(first: Record, second: Record) -> bool:
    flops = first["flops_per_step"] or 0, second["flops_per_step"] or 0
    return math.isclose(*flops, rel_tol=_LIKE_FLOPS)


def describe(record: Record) -> str:
    device = record["device_kind"] or "no device"
    count = f"{record['device_count']} x " if record["device_count"] else ""
    basis = " or ".join(_bases_like(record))
    return f"{count}{device}, {record['source']}, basis {basis}"


def _bases_like(record: Mapping[str, Any]) -> tuple[str, ...]:
    """The two inferred bases count as one, as a change in work can move a loop between them."""
    return _INFERRED_BASES if record["step_basis"] in _INFERRED_BASES else (record["step_basis"],)


def shared(record: Mapping[str, Any]) -> Record:
    """Equal for runs that are comparable."""
    return {key: record[key] for key in SHARED} | {"step_basis": _bases_like(record)}


def numbers(oldest_first: Iterable[Record]) -> dict[str, int]:
    """Each description's number among the series of these runs, which are all of one model's."""
    setups = dict.fromkeys(map(describe, oldest_first))
    return {setup: number for number, setup in enumerate(setups, 1)}


def require(where: Conditions, record: Record, *, any_basis: bool = False) -> None:
    """Narrows `where` to the record's series."""
    for column in SHARED:
        if column == "step_basis":
            bases = None if any_basis else list(_bases_like(record))
            where.add("list_contains(?, step_basis)", bases)
        elif record[column] is None:
            where.add(f"{column} IS NULL")
        else:
            where.add(f"{column} = ?", record[column])


def others(connection: Connection, record: Record, *, unfiled: bool = False) -> list[Record]:
    """The model's other runs on the same setup, by their commits' first capture. They are on any
    basis, as a regression can make a loop irregular. `is_earlier` is by the time of capture.

    A run without a model has none, unless the other `unfiled` runs are to count.
    """
    if record["model"] is None and not unfiled:
        return []
    where = Conditions()
    require(where, record, any_basis=True)
    text = (
        f"SELECT *, row_number() OVER (ORDER BY {BY_TIME}) AS age FROM ({RECORDS}) "
        f"WHERE {where} ORDER BY {BY_COMMIT}"
    )
    found = fetch(connection, Query(text, where.parameters)).records()
    (own,) = (each for each in found if each["run_id"] == record["run_id"])
    return [each | {"is_earlier": each["age"] < own["age"]} for each in found if each is not own]


def repeats(record: Record, among: Sequence[Record]) -> list[Record]:
    """The other samples of its commit: those in which nothing else is known to differ."""
    return [
        each
        for each in among
        if commit_of(each) == commit_of(record)
        and each["labels"] == record["labels"]
        and are_same_variant(each, record)
    ]
