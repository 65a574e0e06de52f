"""The one way into the warehouse, for captures, measurements and exported runs alike."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ...sql import warehouse
from ...sql.connections import Connection
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ...sql.tables import CONTENT_TABLES, run_key
from . import copying
from .identity import Identity, find_stored


def store(
    path: Path, staged: Connection, identities: Sequence[Identity], description: Description
) -> list[Run]:
    """Stores these runs of a scratch DuckDB in one transaction. Its `_runs` has their rows, with
    the names that they would like and the programs that they were computed with."""
    wishes = staged.execute("SELECT run_id, name, is_pruned FROM _runs").fetchall()
    names = {run_id: name for run_id, name, _ in wishes}
    pruned = {run_id for run_id, _, is_pruned in wishes if is_pruned}
    with warehouse.writing(path, staged) as connection:
        taken = {name for (name,) in connection.execute("SELECT name FROM _runs").fetchall()}
        outcomes: dict[str, Run] = {}
        # Asked again under the lock, as another process may have stored a run meanwhile.
        for new, run in zip(identities, find_stored(connection, identities), strict=True):
            if run is None:
                run = Run(new.run_id, runs.name_not_among(taken, names[new.run_id]), "added")
                taken.add(run.name)
            elif new.run_id in pruned:
                run = replace(run, status="known")  # taking its hosts would cost the stored events
            outcomes[new.run_id] = run
        _register(connection, [run for run in outcomes.values() if run.status == "added"])
        _renew(
            connection, {k: run.run_id for k, run in outcomes.items() if run.status == "updated"}
        )
        if changed := {k: run.run_id for k, run in outcomes.items() if run.status != "known"}:
            copying.copy_in(connection, changed, CONTENT_TABLES)
        return runs.describe(connection, list(outcomes.values()), description)


def _register(connection: Connection, added: list[Run]) -> None:
    """They count as ingested in this order."""
    if added:
        connection.execute(
            """
            INSERT INTO _runs BY NAME
            SELECT r.* REPLACE (
                a.name AS name,
                a.run_key AS run_key,
                coalesce(r.ingested_at, ?::TIMESTAMP + to_microseconds(a.place)) AS ingested_at
            )
            FROM (
                SELECT unnest(?) AS run_id, unnest(?) AS run_key, unnest(?) AS name,
                    unnest(?) AS place
            ) AS a
            INNER JOIN memory._runs AS r ON r.run_id = a.run_id
            """,
            [
                datetime.now(UTC).replace(tzinfo=None),
                [run.run_id for run in added],
                [run_key(run.run_id) for run in added],
                [run.name for run in added],
                list(range(len(added))),
            ],
        )


def _renew(connection: Connection, stored_ids: Mapping[str, str]) -> None:
    """Empties the runs whose content is replaced. They keep what the user said of them."""
    runs.delete_rows(connection, list(stored_ids.values()), CONTENT_TABLES)
    for staged_id, run_id in stored_ids.items():
        connection.execute(
            """
            UPDATE _runs SET (model_version, is_pruned, started_at, given_program) =
                (new.model_version, new.is_pruned, new.started_at, new.given_program)
            FROM memory._runs AS new
            WHERE new.run_id = ? AND _runs.run_id = ?
            """,
            [staged_id, run_id],
        )
