"""Finds, describes and deletes runs in an open warehouse."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ..engine import catalog, git
from ..engine.connections import Connection
from ..engine.displayed import Displayed
from ..engine.errors import OpledgerError, UnknownRunError, require_utf8
from ..engine.suggestions import suggestion
from ..engine.tables import STORED_TABLES, key_column, key_value
from . import commits, peaks

_LATEST = re.compile(r"latest(?:~(\d{1,9}))?")


@dataclass(frozen=True)
class Run(Displayed):
    """A stored run. It can stand wherever a run's name can."""

    run_id: str
    name: str
    status: str = field(default="known", compare=False)
    """What the call that returned it did: `added`, `updated` or nothing, as it was `known`.
    Inside opledger, it is `removed` for a run that was passed over because a user deleted it."""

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
        fields = (self.name, self.model, self.device_kind, self.program)
        for text in map(str, (*fields, *self.labels, *self.labels.values())):
            require_utf8(text)


def resolve(connection: Connection, reference: RunRef) -> Run:
    """Names and ids come before git's revisions."""
    if run := by_name(connection, reference):
        return run
    wanted = str(reference)
    if found := of_commit(connection, wanted):
        return found[0]
    if commit := git.commit_of(wanted):
        raise UnknownRunError(f"There is no run of {wanted!r}, which is the commit {commit[:7]}.")
    if found := _of_branch(connection, wanted):
        return found[0]
    raise _unknown(connection, wanted)


def by_name(connection: Connection, reference: RunRef) -> Run | None:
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
    if isinstance(reference, Run):
        raise _unknown(connection, wanted)
    return None


def _unknown(connection: Connection, wanted: str) -> UnknownRunError:
    names = [run.name for run in every(connection, "started_at")]
    hint = suggestion(wanted, names) or " `opledger runs` lists them."
    return UnknownRunError(f"There is no run {wanted!r}.{hint}")


def of_commit(connection: Connection, revision: str) -> list[Run]:
    """Newest first, and those with uncommitted changes last. A stored commit may be cut short, and
    so may the wanted one if the repository is not at hand."""
    wanted = revision.encode(errors="replace").decode()
    rows = connection.execute(
        """
        SELECT run_id, name, git_commit FROM runs
        WHERE git_commit = $1 OR (
            regexp_full_match($2, '[0-9a-fA-F]{4,}') AND length(git_commit) >= 4
            AND (starts_with(git_commit, lower($2)) OR starts_with(lower($2), git_commit))
        )
        ORDER BY git_dirty, started_at DESC, ingested_at DESC, run_id
        """,
        [wanted, git.commit_of(revision) or wanted],
    ).fetchall()
    found = {commit for *_, commit in rows if commit != wanted}
    if not all(max(found, key=len).startswith(commit) for commit in found):
        raise UnknownRunError(f"{wanted!r} starts several commits: {', '.join(sorted(found)[:5])}.")
    return [Run(*row[:2]) for row in rows]


def _of_branch(connection: Connection, name: str) -> list[Run]:
    rows = connection.execute(
        "SELECT run_id, name FROM _runs JOIN _properties USING (run_id) "
        "WHERE key = 'git_branch' AND value = ? ORDER BY started_at DESC, ingested_at DESC, run_id",
        [name.encode(errors="replace").decode()],
    ).fetchall()
    return [Run(*row) for row in rows]


def resolve_all(connection: Connection, references: Iterable[RunRef]) -> list[Run]:
    """Each run once."""
    return list(dict.fromkeys(resolve(connection, each) for each in references))


def every(connection: Connection, by: Literal["started_at", "ingested_at"]) -> list[Run]:
    rows = connection.execute(f"SELECT run_id, name FROM _runs ORDER BY {by}, run_id")
    return [Run(*row) for row in rows.fetchall()]


def outdated(connection: Connection, among: list[Run]) -> list[Run]:
    """Those whose statistics an older release computed."""
    query = "SELECT run_id FROM _runs WHERE model_version < ?"
    run_ids = {each for (each,) in connection.execute(query, [catalog.MODEL_VERSION]).fetchall()}
    return [run for run in among if run.run_id in run_ids]


def pruned(connection: Connection, among: list[Run]) -> list[Run]:
    rows = connection.execute("SELECT run_id FROM _runs WHERE is_pruned").fetchall()
    return [run for run in among if (run.run_id,) in rows]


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


def describe(connection: Connection, chosen: list[Run], description: Description) -> list[Run]:
    """Applies all of a description but its program, which takes a rebuild."""
    require_stored(connection, chosen)
    run_ids = [run.run_id for run in chosen]
    if replace(description, program=None) == Description():
        peaks.copy_to_runs(connection, run_ids)
        return chosen
    check_name_is_free(connection, description.name, chosen[0].run_id)
    labels = {str(k): None if v is None else str(v) for k, v in description.labels.items()}
    connection.execute(
        """
        UPDATE _runs SET
            name = coalesce($1, name),
            model = nullif(coalesce($2, model), ''),
            given_device_kind = nullif(coalesce($3, given_device_kind), ''),
            given_tflops = if($3 <> coalesce(given_device_kind, ''), NULL, given_tflops),
            given_bandwidth_gbs
                = if($3 <> coalesce(given_device_kind, ''), NULL, given_bandwidth_gbs),
            labels = map_from_entries(list_sort(list_filter(
                map_entries(map_concat(labels, map($4::VARCHAR[], $5::VARCHAR[]))),
                LAMBDA label: label.value IS NOT NULL
            )))
        WHERE run_id IN (SELECT unnest($6))
        """,
        [
            *(description.name, description.model, description.device_kind),
            *(list(labels), list(labels.values()), run_ids),
        ],
    )
    if commit := labels.get("git_commit") or labels.get("commit"):
        commits.keep(connection, run_ids, commit)
    peaks.copy_to_runs(connection, run_ids)
    return [replace(run, name=description.name or run.name) for run in chosen]


def require_stored(connection: Connection, chosen: list[Run]) -> None:
    gone = connection.execute(
        "SELECT unnest(?) EXCEPT SELECT run_id FROM _runs", [[run.run_id for run in chosen]]
    ).fetchall()
    if gone:
        raise UnknownRunError(f"Run {gone[0][0]} was removed while this command ran.")


def remove(connection: Connection, chosen: list[Run]) -> None:
    run_ids = [run.run_id for run in chosen]
    connection.execute(
        """
        INSERT INTO _removed
        SELECT run_id, ingested_at, list(digest) FILTER (is_read OR packed_digest IS NOT NULL)
        FROM _runs LEFT JOIN _files USING (run_id)
        WHERE list_contains(?, run_id)
        GROUP BY ALL
        """,
        [run_ids],
    )
    delete_rows(connection, run_ids, STORED_TABLES)


def delete_rows(connection: Connection, run_ids: list[str], tables: Iterable[str]) -> None:
    for table in tables if run_ids else ():
        connection.execute(
            f"DELETE FROM {table} WHERE {key_column(table)} IN (SELECT unnest(?))",
            [[key_value(table, run_id) for run_id in run_ids]],
        )
