"""A model's step time, or one part of it, from run to run, and where it shifted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ...sql.connections import Connection
from ...sql.errors import OpledgerError
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ...sql.suggestions import suggestion
from ..selects.conditions import Conditions
from . import noise, versions
from .diff import diff

if TYPE_CHECKING:
    import polars

Record = dict[str, Any]

OLDEST_FIRST = "started_at NULLS FIRST, ingested_at, run_id DESC"
_COMPARABLE = ("device_kind", "device_count", "step_basis", "source")
_OPS_PER_SHIFT = 3
_EXPLAINED_SHIFTS = 10  # each costs a diff


@dataclass(frozen=True)
class Shift:
    """A lasting change of level. `ops` are the diff's rows that moved most in its direction."""

    run: Run
    previous_run: Run
    before_us: float
    after_us: float
    change_pct: float | None
    ops_table: Table = field(repr=False)

    @property
    def ops(self) -> "polars.DataFrame":
        return self.ops_table.frame()


@dataclass(frozen=True)
class History:
    """`rows` has one per run, oldest first. `noise_pct` is None if they are too few to judge."""

    subject: str
    table: Table = field(repr=False)
    shifts: list[Shift]
    noise_pct: float | None
    warnings: list[str]
    query: Query = field(repr=False)

    @property
    def rows(self) -> "polars.DataFrame":
        return self.table.frame()


@dataclass(frozen=True)
class _Part:
    view: str
    column: str
    name: str


def history(
    connection: Connection,
    model: str,
    *,
    op: str | None = None,
    scope: str | None = None,
    category: str | None = None,
    device_kind: str | None = None,
    labels: Mapping[str, object] | None = None,
) -> History:
    asked = {"op": op, "scope": scope, "category": category}
    parts = [(kind, text) for kind, text in asked.items() if text is not None]
    if len(parts) > 1:
        raise OpledgerError("Follow one thing at a time: an op, a scope or a category.")
    where = Conditions()
    where.add_run_filters(model, device_kind, labels)
    warnings = _keep_comparable(connection, model, where)
    part = _find_part(connection, where, *parts[0]) if parts else None
    query = _series_query(where, part)
    table = fetch(connection, query)
    records = table.records()
    values = [record["value_us"] for record in records]
    runs = [Run(record["run_id"], record["name"]) for record in records]
    if mixed := versions.mixed(connection, runs):
        warnings.append(f"{mixed} Until then, no shift is looked for between the two groups.")

    levels: dict[int, float] = {}
    starts, outliers, shifts, noise_pct = set(), [], [], None
    if None in values:
        warnings.append(
            "These runs have no steps, so there is no step time to follow. Annotate the steps, "
            "or name the main program with `opledger rebuild RUN --program NAME`."
        )
    elif len(values) < noise.FEWEST_FOR_SHIFTS:
        warnings.append(
            f"The history is too short to judge: it has {len(values)} comparable run(s), and "
            f"finding a lasting shift takes {noise.FEWEST_FOR_SHIFTS}."
        )
    else:
        apart = noise.analyse_apart(values, versions.of(connection, runs))
        levels = {i: level.value for each in apart for level in each.levels for i in level.members}
        pairs = [pair for each in apart for pair in pairwise(each.levels)]
        pairs.sort(key=lambda pair: pair[1].members[0])
        starts = {after.members[0] for _, after in pairs}
        outliers = [i for each in apart for i in each.outliers]
        noise_pct = 100 * max(apart, key=lambda each: each.degrees).noise
        shifts = [
            _shift(connection, records, *pair, explain=len(pairs) - i <= _EXPLAINED_SHIFTS)
            for i, pair in enumerate(pairs)
        ]
        if len(values) - 1 in outliers:
            warnings.append(
                f"The newest run, {records[-1]['name']}, stands apart. It takes "
                f"{noise.LASTING_RUNS} runs at a new level to tell a shift from an outlier."
            )
    if doubtful := [record["name"] for record in records if record["warning_count"]]:
        warnings.append(
            f"{len(doubtful)} of these runs have warnings, most recently {doubtful[-1]}. "
            "`opledger show RUN` prints them."
        )
    marked = Table(
        [*table.columns, "level_us", "is_change_point", "is_outlier"],
        [(*row, levels.get(i), i in starts, i in outliers) for i, row in enumerate(table.rows)],
    )
    subject = f"{parts[0][0]} {part.name}" if part else "step time"
    return History(subject, marked, shifts, noise_pct, warnings, query)


def require_comparable(where: Conditions, run: Record) -> None:
    for column in _COMPARABLE:
        if run[column] is None:
            where.add(f"{column} IS NULL")
        else:
            where.add(f"{column} = ?", run[column])


def describe_setup(run: Record) -> str:
    device = run["device_kind"] or "no device"
    count = f"{run['device_count']} x " if run["device_count"] else ""
    return f"{count}{device}, {run['source']}, basis {run['step_basis']}"


def movers(connection: Connection, base: Run, run: Run, *, slower: bool, top: int) -> Table:
    """The rows of the two runs' diff that moved most in one direction."""
    try:
        table = diff(connection, base, run).table
    except OpledgerError:
        return Table([], [])  # a run can have a step time and no ops
    delta = table.columns.index("delta_us")
    sign = 1 if slower else -1
    return Table(table.columns, [row for row in table.rows if sign * (row[delta] or 0) > 0][:top])


def _keep_comparable(connection: Connection, model: str, where: Conditions) -> list[str]:
    """Narrows `where` to the runs like the newest, and says what that leaves out."""
    text = f"SELECT {', '.join(_COMPARABLE)} FROM runs WHERE {where} ORDER BY {OLDEST_FIRST}"
    runs = fetch(connection, Query(text, where.parameters)).records()
    if not runs:
        raise _no_runs(connection, model)
    # One capture without steps should not hide a history that has them.
    newest = next((run for run in reversed(runs) if run["step_basis"] != "capture"), runs[-1])
    require_comparable(where, newest)
    others = Counter(describe_setup(run) for run in runs if run != newest)
    return [
        f"Left out {count} run(s) on {setup}: the series is on {describe_setup(newest)}."
        for setup, count in others.items()
    ]


def _no_runs(connection: Connection, model: str) -> OpledgerError:
    rows = connection.execute("SELECT DISTINCT model FROM _runs WHERE model NOT NULL").fetchall()
    models = [name for (name,) in rows]
    if model in models:
        return OpledgerError(
            f"No run of {model!r} has that device kind and those labels. "
            "`opledger runs --model MODEL` lists its runs."
        )
    hint = suggestion(model, models) or " File runs under one with `opledger ingest --model`."
    return OpledgerError(f"There are no runs of a model {model!r}.{hint}")


def _find_part(connection: Connection, where: Conditions, kind: str, text: str) -> _Part:
    view, column = f"{kind}_history", "op_key" if kind == "op" else kind
    exact = f"FROM _op_step_times WHERE {column} = ? AND run_id IN (SELECT run_id FROM runs WHERE {where})"
    if connection.execute(f"SELECT 1 {exact} LIMIT 1", [text, *where.parameters]).fetchall():
        return _Part(view, column, text)  # without listing every name of every run
    names = "op_name, xprof_name" if kind == "op" else f"{column}, {column}"
    named = connection.execute(
        f"SELECT DISTINCT {column}, {names} FROM _op_step_times "
        f"WHERE run_id IN (SELECT run_id FROM runs WHERE {where})",
        where.parameters,
    ).fetchall()
    rows = [(key, name) for key, name, _ in named]
    if kind == "scope":
        paths = [scope.split("/") for scope, _ in rows]
        rows = [("/".join(path[: n + 1]),) * 2 for path in paths for n in range(len(path))]
    found = (
        {key for key, _ in rows if key == text}
        or {key for key, name in rows if name == text}
        or {key for key, name in rows if text.lower() in f"{key}\n{name}".lower()}
        or {key for key, _, xprof_name in named if text in xprof_name}
    )
    if kind == "scope":
        found = {key for key in found if key.rpartition("/")[0] not in found}
    if len(found) == 1:
        return _Part(view, column, found.pop())
    if found:
        listed = ", ".join(sorted(found)[:8]) + (", ..." if len(found) > 8 else "")
        raise OpledgerError(f"{text!r} fits {len(found)} names. Choose one {kind}: {listed}")
    hint = suggestion(text, [key for key, _ in rows]) or f" `opledger ops --by {kind}` lists them."
    raise OpledgerError(f"These runs have no {kind} {text!r} on a device.{hint}")


def _series_query(where: Conditions, part: _Part | None) -> Query:
    value, join, parameters = "step_time_us", "", []
    if part:
        match, parameters = f"{part.column} = ?", [part.name]
        if part.column == "scope":
            match = "starts_with(scope || '/', ? || '/')"
        value = "if(step_time_us IS NULL, NULL, coalesce(part_us, 0))"
        join = (
            "LEFT JOIN (\n  SELECT run_id, sum(wall_time_per_step_us) AS part_us\n"
            f"  FROM {part.view}\n  WHERE {match}\n  GROUP BY run_id\n) USING (run_id)\n"
        )
    return Query(
        "SELECT run_id, name, started_at, device_kind, device_count, labels, warning_count,\n"
        f"  step_basis, step_time_us, {value} AS value_us\n"
        f"FROM runs\n{join}WHERE {where}\nORDER BY {OLDEST_FIRST}",
        [*parameters, *where.parameters],
    )


def _shift(
    connection: Connection,
    records: list[Record],
    before: noise.Level,
    after: noise.Level,
    *,
    explain: bool,
) -> Shift:
    previous, first = (
        Run(records[i]["run_id"], records[i]["name"])
        for i in (before.members[-1], after.members[0])
    )
    ops = Table([], [])
    if explain:
        slower = after.value > before.value
        ops = movers(connection, previous, first, slower=slower, top=_OPS_PER_SHIFT)
    change_pct = 100 * (after.value / before.value - 1) if before.value else None
    return Shift(first, previous, before.value, after.value, change_pct, ops)
