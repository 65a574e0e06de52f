"""Lists a model's series, and chooses the one that a history follows."""

from collections import Counter

from ...sql.engine.connections import Connection
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ...sql.engine.suggestions import suggestion
from ..selects.conditions import Conditions
from . import series
from .levels import FEWEST_FOR_SHIFTS
from .series import Record

_RECENT_RUNS = 10


def choose(
    connection: Connection, model: str, where: Conditions, number: int | None
) -> tuple[Table, Record, list[str]]:
    """A table of the model's series, one run of the chosen series, and warnings about those left
    out. Series are numbered by their first run, before any filter."""
    text = (
        f"SELECT {', '.join(series.SHARED)}, started_at, coalesce({where}, false) AS is_wanted "
        f"FROM runs WHERE model = ? ORDER BY {series.BY_TIME}"
    )
    every = fetch(connection, Query(text, [*where.parameters, model])).records()
    numbers = series.numbers(every)
    runs = [run | {"series": numbers[series.describe(run)]} for run in every if run["is_wanted"]]
    if not runs:
        raise _no_runs(connection, model)
    members: dict[int, list[Record]] = {}
    for run in sorted(runs, key=lambda run: run["series"]):
        members.setdefault(run["series"], []).append(run)
    listed = {n: f"{len(own)} run(s) on {series.describe(own[0])}" for n, own in members.items()}
    if number is None:
        # Neither one odd run, nor captures without steps, should hide a history.
        stepped = [run for run in runs if run["step_basis"] != "capture"]
        recent = (stepped if len(stepped) >= min(FEWEST_FOR_SHIFTS, len(runs) / 2) else runs)[::-1]
        [(shown, _)] = Counter(run["series"] for run in recent[:_RECENT_RUNS]).most_common(1)
    elif (shown := number) not in members:
        choices = "; ".join(f"{n}: {text}" for n, text in listed.items())
        raise OpledgerError(
            f"These runs of {model!r} have no series {number}. They have {choices}."
        )
    table = Table(
        ["series", "setup", "runs", "first_at", "last_at", "is_shown"],
        [
            (
                n,
                series.describe(own[0]),
                len(own),
                own[0]["started_at"],
                own[-1]["started_at"],
                n == shown,
            )
            for n, own in members.items()
        ],
    )
    others = {n: text for n, text in listed.items() if n != shown and number is None}
    said = [f"Left out {text}. Follow them with --series {n}." for n, text in others.items()]
    return table, members[shown][0], said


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
