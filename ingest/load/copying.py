"""Copies runs' rows from the tables in a connection's memory to its attached warehouse."""

from collections.abc import Iterable, Mapping

from ...sql.engine.connections import Connection
from ...sql.engine.tables import NUMBER_KEYED_TABLES, key_column, key_value, run_key


def copy_in(connection: Connection, stored_ids: Mapping[str, str], tables: Iterable[str]) -> None:
    """`stored_ids` has, by a run's id in memory, the id that it gets in the warehouse."""
    found = connection.execute(
        "SELECT table_name FROM duckdb_tables() "
        "WHERE database_name = 'memory' AND estimated_size > 0"
    ).fetchall()
    filled = [table for table in tables if (table,) in found]
    if connection.execute("SELECT count(*) FROM memory._runs").fetchall() == [(1,)]:
        for run_id in stored_ids.values():
            _copy_all(connection, run_id, filled)
    else:
        _copy_chosen(connection, stored_ids, filled)


def _copy_all(connection: Connection, run_id: str, tables: list[str]) -> None:
    """A run that is alone may be large, and needs no join to find its rows."""
    # Keeping the order would keep the stage's partly filled row groups, which the checkpoint
    # rewrites.
    connection.execute("SET preserve_insertion_order = false")
    for table in tables:
        key = key_column(table)
        connection.execute(
            f"INSERT INTO warehouse.{table} BY NAME "
            f"SELECT ? AS {key}, COLUMNS(lambda c: c <> '{key}') FROM memory.{table}",
            [key_value(table, run_id)],
        )


def _copy_chosen(connection: Connection, stored_ids: Mapping[str, str], tables: list[str]) -> None:
    connection.execute(
        """
        CREATE TEMP TABLE chosen AS
        SELECT *
        FROM (SELECT unnest(?) AS run_id, unnest(?) AS stored_id, unnest(?) AS run_key)
        LEFT JOIN (
            SELECT run_id, min(event_id) AS first_event_id
            FROM (FROM memory._events UNION ALL BY NAME FROM memory._plain_events)
            INNER JOIN memory._lines USING (line_id)
            GROUP BY run_id
        ) USING (run_id)
        """,
        [list(stored_ids), list(stored_ids.values()), list(map(run_key, stored_ids.values()))],
    )
    for table in tables:
        select = (
            f"SELECT t.* REPLACE (c.stored_id AS run_id) FROM memory.{table} AS t "
            "JOIN chosen AS c USING (run_id) ORDER BY c.stored_id, t.rowid"
        )
        if table in NUMBER_KEYED_TABLES:
            column, owner = NUMBER_KEYED_TABLES[table]
            has_events = "event_id" in connection.table(f"memory.{table}").columns
            renumber = "REPLACE (event_id - first_event_id AS event_id)" if has_events else ""
            select = (
                f"SELECT c.run_key, t.* {renumber} FROM memory.{table} AS t "
                f"JOIN memory.{owner} AS o USING ({column}) JOIN chosen AS c ON c.run_id = o.run_id"
            )
        connection.execute(f"INSERT INTO warehouse.{table} BY NAME {select}")
