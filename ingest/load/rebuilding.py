"""Computes a stored run's model tables again from its raw ones."""

from pathlib import Path

from ...sql import warehouse
from ...sql.engine import catalog
from ...sql.engine.errors import OpledgerError
from ...sql.engine.tables import MODEL_TABLES, RAW_TABLES, key_column, key_value
from ...sql.store import runs
from ...sql.store.runs import Run
from ..stage import Stage
from . import copying


def apply_program(path: Path, chosen: list[Run], program: str | None) -> None:
    """Passes over a pruned run whose steps are already that program's."""
    if program is not None and chosen:
        with warehouse.reading(path) as connection:
            query = "SELECT run_id FROM _runs WHERE is_pruned AND coalesce(given_program, '') = ?"
            settled = connection.execute(query, [program]).fetchall()
        for run in chosen:
            if (run.run_id,) not in settled:
                rebuild(path, run, program)


def rebuild(path: Path, run: Run, program: str | None = None) -> bool:
    """Returns False for a pruned run, which stays as it is."""
    with Stage() as stage:
        # On a cursor of its own, as views overlaid for reading would hide the stage's tables.
        with stage.connection.cursor() as cursor, warehouse.reading(path, cursor) as connection:
            runs.resolve(connection, run)
            for table in ("_runs", *RAW_TABLES):
                key = key_column(table)
                connection.execute(
                    f"INSERT INTO memory.{table} BY NAME "
                    f"SELECT COLUMNS(lambda c: c <> 'run_key') FROM {table} WHERE {key} = ?",
                    [key_value(table, run.run_id)],
                )
        if stage.connection.execute("FROM _runs WHERE is_pruned").fetchall():
            if program is not None:
                raise OpledgerError(f"{run.name} was pruned, so its steps cannot be found again.")
            return False
        stage.connection.execute(
            "UPDATE _runs SET given_program = nullif(coalesce(?, given_program), '')", [program]
        )
        stage.run_models()
        unknown = "SELECT message FROM _model_warnings WHERE code = 'unknown_program'"
        for (message,) in stage.connection.execute(unknown).fetchall() if program else ():
            raise OpledgerError(f"{message}. {run.name} is unchanged.")
        with warehouse.writing(path, stage.connection) as connection:
            runs.require_stored(connection, [run])
            connection.execute(
                "UPDATE _runs SET given_program = nullif(coalesce(?, given_program), '') "
                "WHERE run_id = ?",
                [program, run.run_id],
            )
            if connection.execute(
                "SELECT digest, reader_version FROM _runs LEFT JOIN _files USING (run_id) "
                "WHERE run_id = ? EXCEPT ALL "
                "SELECT digest, reader_version FROM memory._runs LEFT JOIN memory._files ON true",
                [run.run_id],
            ).fetchall():
                return True  # an ingest has updated it meanwhile, and ran the models
            runs.delete_rows(connection, [run.run_id], MODEL_TABLES)
            copying.copy_in(connection, {run.run_id: run.run_id}, MODEL_TABLES)
            connection.execute(
                "UPDATE _runs SET model_version = ? WHERE run_id = ?",
                [catalog.MODEL_VERSION, run.run_id],
            )
    return True
