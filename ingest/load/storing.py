"""The one way into the warehouse, for captures, measurements and exported runs alike."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ...sql import warehouse
from ...sql.connections import Connection
from ...sql.store import runs
from ...sql.store.runs import Description, Run
from ...sql.tables import CONTENT_TABLES, MEASURED_TABLES, run_key
from . import copying
from .identity import Identity, find_stored

# Rows that go even if no staged row takes their place. Those two warnings are a live collector's.
_SPENT = {"_reader_warnings": "code NOT IN ('region_lost', 'script_failed')", "_files": "is_read"}


def store(
    path: Path, staged: Connection, identities: Sequence[Identity], description: Description
) -> list[Run]:
    """Stores these runs of a scratch DuckDB in one transaction. Its `_runs` has their rows, with
    the names that they would like and the programs that they were computed with."""
    names = dict(staged.execute("SELECT run_id, name FROM _runs").fetchall())
    with warehouse.writing(path, staged) as connection:
        taken = {name for (name,) in connection.execute("SELECT name FROM _runs").fetchall()}
        outcomes: dict[str, Run] = {}
        # Asked again under the lock, as another process may have stored a run meanwhile.
        for new, run in zip(identities, find_stored(connection, identities), strict=True):
            if run is None:
                run = Run(new.run_id, runs.name_not_among(taken, names[new.run_id]), "added")
                taken.add(run.name)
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
    """Empties the runs whose content is replaced. They keep what the user said of them, and what
    was measured beside the capture. The staged statistics lack the latter, so are then outdated."""
    kept_by = {**MEASURED_TABLES, "_files": "digest"}
    runs.delete_rows(connection, list(stored_ids.values()), set(CONTENT_TABLES) - set(kept_by))
    for staged_id, run_id in stored_ids.items():
        ids = {"staged": staged_id, "stored": run_id}
        for table, key in kept_by.items():
            connection.execute(
                f"DELETE FROM {table} WHERE run_id = $stored AND ({_SPENT.get(table, 'false')} "
                f"OR {key} IN (SELECT {key} FROM memory.{table} WHERE run_id = $staged))",
                ids,
            )
        measured = " UNION ".join(f"SELECT run_id FROM {table}" for table in MEASURED_TABLES)
        connection.execute(
            f"""
            UPDATE _runs SET
                is_pruned = new.is_pruned,
                given_program = new.given_program,
                reader_version = new.reader_version,
                model_version = CASE WHEN $stored IN ({measured}) THEN 0 ELSE new.model_version END,
                -- A capture without a clock is dated by its file, which copying changes.
                started_at = CASE
                    WHEN $staged IN (SELECT run_id FROM memory._hosts WHERE epoch_ns IS NOT NULL)
                    THEN new.started_at ELSE _runs.started_at
                END
            FROM memory._runs AS new
            WHERE new.run_id = $staged AND _runs.run_id = $stored
            """,
            ids,
        )
