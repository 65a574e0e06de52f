"""The one way into the warehouse, for captures, measurements and exported runs alike."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from ...sql import warehouse
from ...sql.engine.connections import Connection
from ...sql.engine.tables import CONTENT_TABLES, MEASURED_TABLES, run_key
from ...sql.store import pruning, runs
from ...sql.store.runs import Description, Run
from . import copying, repacked
from .identity import Identity, unused_id
from .matching import RESTORE_NOTHING, RelatedRuns, Restore
from .rebuilding import rebuild

# Reading a capture again replaces its warnings, except those that a live collector added.
_REPLACED_ROWS = {"_reader_warnings": "code NOT IN ('region_lost', 'script_failed')"}


def store(
    path: Path,
    staged: Connection,
    identities: Sequence[Identity],
    description: Description,
    restore: Restore = RESTORE_NOTHING,
) -> list[Run]:
    """Stores these runs of a scratch DuckDB in one transaction. Its `_runs` has their rows, with
    the names that they would like and the programs that they were computed with."""
    names = dict(staged.execute("SELECT run_id, name FROM _runs").fetchall())
    with warehouse.writing(path, staged) as connection:
        taken = dict(connection.execute("SELECT run_id, name FROM _runs").fetchall())
        # Asked again under the lock, as another process may have stored a run meanwhile.
        related = RelatedRuns(connection, identities, restore, description.program)
        outcomes = {new.run_id: run for new in identities if (run := related.match(new))}
        unknown = [new.run_id for new in identities if new.run_id not in outcomes]
        outcomes |= repacked.older_runs(connection, unknown)
        for staged_id in unknown:
            if staged_id not in outcomes:
                name = runs.name_not_among(set(taken.values()), names[staged_id])
                outcomes[staged_id] = run = Run(unused_id(staged_id, taken), name, "added")
                taken[run.run_id] = name
        outcomes = {new.run_id: outcomes[new.run_id] for new in identities}
        updated = {k: run for k, run in outcomes.items() if run.status == "updated"}
        to_prune = [] if restore.pruned else runs.pruned(connection, list(updated.values()))

        _register(connection, {k: run for k, run in outcomes.items() if run.status == "added"})
        _clear_for_update(connection, {k: run.run_id for k, run in updated.items()})
        if changed := {k: run.run_id for k, run in outcomes.items() if run.status != "known"}:
            copying.copy_in(connection, changed, CONTENT_TABLES)
        stored = runs.describe(connection, list(outcomes.values()), description)
        outdated = runs.outdated(connection, [run for run in stored if run.status != "known"])
    for run in outdated:
        rebuild(path, run)
    if to_prune:  # only now, as rebuilding needs the events
        pruning.drop_events(path, to_prune)
    return stored


def _register(connection: Connection, added: Mapping[str, Run]) -> None:
    """By their staged ids. They count as ingested in this order."""
    if added:
        connection.execute(
            """
            INSERT INTO _runs BY NAME
            SELECT r.* REPLACE (
                a.run_id AS run_id,
                a.name AS name,
                a.run_key AS run_key,
                coalesce(r.ingested_at, ?::TIMESTAMP + to_microseconds(a.place)) AS ingested_at
            )
            FROM (
                SELECT unnest(?) AS run_id, unnest(?) AS run_key, unnest(?) AS name,
                    unnest(?) AS place, unnest(?) AS staged_id
            ) AS a
            INNER JOIN memory._runs AS r ON r.run_id = a.staged_id
            """,
            [
                datetime.now(UTC).replace(tzinfo=None),
                [run.run_id for run in added.values()],
                [run_key(run.run_id) for run in added.values()],
                [run.name for run in added.values()],
                list(range(len(added))),
                list(added),
            ],
        )


def _clear_for_update(connection: Connection, stored_ids: Mapping[str, str]) -> None:
    """Empties the runs whose content is replaced. They keep what the user said of them, and what
    was measured beside the capture. The staged statistics lack those measurements, so a run that
    has any is marked as outdated."""
    replaced = set(CONTENT_TABLES) - {*MEASURED_TABLES, "_files"}
    runs.delete_rows(connection, list(stored_ids.values()), replaced)
    for staged_id, run_id in stored_ids.items():
        ids = {"staged": staged_id, "stored": run_id}
        connection.execute(  # the files that were read stay known, as copies
            "UPDATE _files SET is_read = false, packed_digest = coalesce(packed_digest, digest) "
            "WHERE run_id = ? AND is_read",
            [run_id],
        )
        connection.execute(
            "DELETE FROM _files WHERE run_id = $stored AND digest IN "
            "(SELECT unnest([digest, packed_digest]) FROM memory._files WHERE run_id = $staged)",
            ids,
        )
        for table, key in MEASURED_TABLES.items():
            connection.execute(
                f"DELETE FROM {table} WHERE run_id = $stored "
                f"AND ({_REPLACED_ROWS.get(table, 'false')} "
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
