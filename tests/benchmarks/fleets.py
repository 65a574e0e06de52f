"""Large warehouses, made by ingesting one generated capture and cloning its rows."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import opledger
from opledger.sql import warehouse
from opledger.sql.engine.tables import TIMELINE_TABLES, key_column, key_value
from support.workloads import tpu_executions
from support.xspace import write_capture

STEPS = 4
_TYPES = ("dot_general", "add", "mul", "reduce_sum", "transpose")
_BLOCKS = ("attention/query", "attention/output", "mlp/up", "mlp/down")
# Only the `events` view and a rebuild read these.
_RAW = (
    "_events",
    "_plain_events",
    "_event_stats",
    "_event_names",
    "_event_kinds",
    "_hlo_instructions",
)


def add_fleet(path, runs, ops, *, model="gpt", first=0, slower_from=None):
    """Adds `runs` TPU runs of `ops` distinct ops, named run-N from N = `first`, an hour apart.

    Each run's times are scaled by one factor with 2% noise, so its rows still add up, and by 1.1
    from N = `slower_from`. The runs have no events, as if pruned.
    """
    body = [(f"fusion.{n}", op_name(n), 1 + n * 7919 % 50) for n in range(ops)]
    with tempfile.TemporaryDirectory() as folder:
        capture = write_capture(folder, tpu_executions([body] * STEPS, annotated=True))
        [seed] = opledger.connect(path).ingest(capture, model=model)
    with warehouse.writing(Path(path)) as connection:
        connection.execute(
            """
            CREATE TEMP TABLE clones AS
            SELECT n, left(md5($1 || n), 16) AS clone_id, 0::BIGINT AS clone_key,
                exp(0.02 * sqrt(-2 * ln((hash(n, 1) % 9973 + 1) / 9974))
                    * cos(2 * pi() * (hash(n, 2) % 9973) / 9973)) * if(n >= $4, 1.1, 1) AS factor
            FROM range($2, $3) AS numbers (n)
            """,
            [model, first, first + runs, slower_from if slower_from is not None else first + runs],
        )
        ids = [each for (each,) in connection.execute("SELECT clone_id FROM clones").fetchall()]
        connection.execute(
            "UPDATE clones SET clone_key = ($1::BIGINT[])[list_position($2, clone_id)]",
            [[key_value("_events", each) for each in ids], ids],
        )
        for table, columns in _run_tables(connection):
            key, value = key_column(table), key_value(table, seed.run_id)
            if table not in (*_RAW, *TIMELINE_TABLES):
                values = ", ".join(_cloned(table, column) for column in columns)
                connection.execute(
                    f"INSERT INTO {table} SELECT {values} FROM {table} AS t, clones "
                    f"WHERE t.{key} = ? ORDER BY n",
                    [value],
                )
            connection.execute(f"DELETE FROM {table} WHERE {key} = ?", [value])
        connection.execute("DROP TABLE clones")


def op_name(number):
    layer, rest = divmod(number, len(_BLOCKS) * len(_TYPES))
    block, kind = divmod(rest, len(_TYPES))
    return f"jit(f)/decoder/layer_{layer}/{_BLOCKS[block]}/{_TYPES[kind]}"


def _run_tables(connection):
    return connection.execute(
        """
        SELECT table_name, list(column_name ORDER BY column_index) AS names
        FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name)
        WHERE database_name = current_database()
        GROUP BY table_name HAVING list_has_any(names, ['run_id', 'run_key'])
        """
    ).fetchall()


def _cloned(table, column):
    own = {"run_id": "clone_id", "run_key": "clone_key"}
    if table == "_runs":
        own |= dict.fromkeys(("started_at", "ingested_at"), "TIMESTAMP '2025-01-01' + to_hours(n)")
        own |= {"name": "'run-' || n", "is_pruned": "true"}
        own |= {"labels": "MAP {'branch': if(n % 5 = 0, 'dev', 'main')}"}
    if table == "_files":
        own |= {"digest": "sha256(clone_id)"}
    return own.get(column, f"t.{column} * factor" if column.endswith("_ps") else f"t.{column}")
