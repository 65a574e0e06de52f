"""Finds, describes and deletes runs in an open warehouse."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .. import catalog
from ..errors import OpledgerError, UnknownRunError
from ..warehouse import Connection

_LATEST = re.compile(r"latest(?:~(\d{1,9}))?")


@dataclass(frozen=True)
class Run:
    """A stored run. It can stand wherever a run's name can."""

    run_id: str
    name: str
    status: str = field(default="known", compare=False)
    """What the call that returned it did: `added`, `updated` or nothing, as it was `known`."""

    def __str__(self) -> str:
        return self.name


RunRef = Run | str


@dataclass(frozen=True)
class Description:
    """What the user says about a run. None leaves a field as it is, or deletes a label."""

    name: str | None = None
    model: str | None = None
    device_kind: str | None = None
    program: str | None = None
    labels: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name is not None and (not self.name.strip() or _LATEST.fullmatch(self.name)):
            raise OpledgerError(f"A run cannot be named {self.name!r}. Choose another name.")
        if "" in self.labels:
            raise OpledgerError("A label needs a key: write KEY=VALUE.")


def resolve(connection: Connection, reference: RunRef) -> Run:
    if not isinstance(reference, Run | str):
        raise UnknownRunError(f"A run is a name, an id or a Run, not {reference!r:.80}.")
    wanted = reference.run_id if isinstance(reference, Run) else reference
    rows = connection.execute(
        "SELECT run_id, name FROM _runs ORDER BY started_at DESC, ingested_at DESC, run_id"
    ).fetchall()
    runs = [Run(*row) for row in rows]
    if not runs:
        raise UnknownRunError(
            f"There is no run {wanted!r}: the warehouse has no runs yet. "
            "Add one with `opledger ingest PATH`, or try `opledger demo`."
        )
    if latest := _LATEST.fullmatch(wanted):
        back = int(latest[1] or 0)
        if back >= len(runs):
            raise UnknownRunError(f"There is no {wanted}: the warehouse has {len(runs)} run(s).")
        return runs[back]
    matches = (
        [run for run in runs if run.run_id == wanted]
        or [run for run in runs if run.name == wanted]
        or [run for run in runs if wanted and run.run_id.startswith(wanted)]
    )
    if len(matches) == 1:
        return matches[0]
    if matches:
        listed = ", ".join(f"{run.run_id} ({run.name})" for run in matches[:5])
        raise UnknownRunError(f"{wanted!r} starts several run ids: {listed}.")
    hint = suggestion(wanted, [run.name for run in runs]) or " `opledger runs` lists them."
    raise UnknownRunError(f"There is no run {wanted!r}.{hint}")


def suggestion(wanted: str, names: Iterable[str]) -> str:
    close = difflib.get_close_matches(wanted, sorted(set(names)), n=3)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def check_name_is_free(connection: Connection, name: str | None, run_id: str) -> None:
    if connection.execute(
        "SELECT 1 FROM _runs WHERE name = ? AND run_id <> ?", [name, run_id]
    ).fetchall():
        raise OpledgerError(
            f"Another run is already named {name!r}. Choose another name, or remove that run."
        )


def free_name(connection: Connection, wanted: str) -> str:
    rows = connection.execute("SELECT name FROM _runs WHERE starts_with(name, ?)", [wanted])
    return name_not_among({name for (name,) in rows.fetchall()}, wanted)


def name_not_among(taken: set[str], wanted: str) -> str:
    name, copy = wanted, 1
    while name in taken or _LATEST.fullmatch(name):
        copy += 1
        name = f"{wanted}-{copy}"
    return name


def label_lists(labels: Mapping[str, object]) -> tuple[list[str], list[str]]:
    """The keys, sorted, and the values, as text. Labels of None are left out."""
    pairs = sorted((str(key), str(value)) for key, value in labels.items() if value is not None)
    return [key for key, _ in pairs], [value for _, value in pairs]


def describe(connection: Connection, run_id: str, description: Description) -> str:
    """Applies a description, and returns the run's name."""
    check_name_is_free(connection, description.name, run_id)
    rows = connection.execute(
        "SELECT name, labels FROM _runs WHERE run_id = ?", [run_id]
    ).fetchall()
    if not rows:
        raise UnknownRunError(f"Run {run_id} was removed while this command ran.")
    name = description.name or str(rows[0][0])
    connection.execute(
        """
        UPDATE _runs SET
            name = ?,
            model = nullif(coalesce(?, model), ''),
            given_device_kind = coalesce(?, given_device_kind),
            given_program = nullif(coalesce(?, given_program), ''),
            labels = map(?::VARCHAR[], ?::VARCHAR[])
        WHERE run_id = ?
        """,
        [
            name,
            description.model,
            description.device_kind,
            description.program,
            *label_lists({**(rows[0][1] or {}), **description.labels}),
            run_id,
        ],
    )
    return name


def delete_rows(connection: Connection, run_id: str, tables: Iterable[str]) -> None:
    delete_rows_of(connection, [run_id], tables)


def delete_rows_of(connection: Connection, run_ids: list[str], tables: Iterable[str]) -> None:
    for table in tables if run_ids else ():
        connection.execute(
            f"DELETE FROM {table} WHERE {catalog.key_column(table)} IN (SELECT unnest(?))",
            [[catalog.key_value(table, run_id) for run_id in run_ids]],
        )
