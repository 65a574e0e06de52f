"""Files of every released format still open, and DuckDB 1.5 alone reads a warehouse."""

import gzip
import os
import pickle
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from opledger.sql import catalog
from support.released import DATA, fill

OLD_DUCKDB = Path(__file__).parents[2] / ".venv" / "duckdb-1.5"
VERSIONS = range(1, catalog.format_version() + 1)
SLOWER = {
    "SELECT model, device_kind, step_basis, step_time_us, labels['note'] FROM runs": [
        ("gpt", "TPU v4", "step", 120, "größer, 'so'")
    ],
    "SELECT op_name, occurrences, self_time_us FROM framework_op_stats_no_idle": [
        ("jit(f)/mlp/dot_general", 4, 320),
        ("jit(f)/tanh", 4, 120),
        ("train", 4, 20),
    ],
    "SELECT step, duration_us FROM steps": [(0, 120), (1, 120), (2, 120), (3, 110)],
    "SELECT count(*), max(duration_ps) FROM events": [(20, 110_000_000)],
    "SELECT phase, mean_ms, median_ms FROM timing_stats": [("predict", 3, 2)],
    "SELECT op_name, metric, value FROM op_metrics": [("jit(f)/tanh", "cycles", 250)],
    "SELECT preferred, cost_weight, supported FROM op_placement": [("gpu", 0.25, ["cpu", "gpu"])],
    "SELECT name, speedup FROM optimizations": [("bf16", 2)],
}
# Runs with `python -I -S`, where nothing can be imported but the DuckDB in the first argument.
PLAIN_READER = """
import pickle, sys
sys.path.insert(0, sys.argv[1])
import duckdb
config = {"autoinstall_known_extensions": False}
connection = duckdb.connect(sys.argv[2], read_only=True, config=config)
rows = {query: connection.execute(query).fetchall() for query in sys.argv[3:]}
pickle.dump((duckdb.__version__, rows), sys.stdout.buffer)
"""


def check_slower(db):
    run_id = db.run("slower").run_id
    for query, expected in SLOWER.items():
        assert db.sql(f"{query} WHERE run_id = ? ORDER BY 1", [run_id]).rows() == expected, query


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_warehouse_opens(db, version):
    db.path.write_bytes(gzip.decompress((DATA / f"format-{version}.duckdb.gz").read_bytes()))
    steps = db.sql("SELECT name, step_time_us FROM runs ORDER BY started_at").rows()
    assert steps == [("base", 100), ("slower", 120), ("gpu", 60)]
    assert db.diff("base", "slower").change_pct == pytest.approx(20)
    check_slower(db)
    db.rebuild("slower")
    check_slower(db)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_export_is_restored(db, version):
    (run,) = db.ingest(DATA / f"format-{version}.opledger")
    assert (run.name, run.status) == ("slower", "added")
    check_slower(db)


def every_query(db):
    pair = f"'{db.run('base').run_id}', '{db.run('slower').run_id}'"
    arguments = {
        "": [""],
        "(base, run)": [f"({pair})"],
        "(base, run, grouped_by)": [f"({pair}, '{by}')" for by in ("scope", "type", "category")],
    }
    views = catalog.views().values()
    return [f"FROM {view.name}{each}" for view in views for each in arguments[view.parameters]]


def comparable(rows):
    def plain(value):
        return float(f"{value:.10g}") if isinstance(value, float) else value

    return sorted(repr([plain(value) for value in row]) for row in rows)


def test_duckdb_1_5_gives_the_same_rows_for_every_view(db, tmp_path):
    if not OLD_DUCKDB.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "DuckDB 1.5 is missing: `python3 dev.py test` installs it in .venv/duckdb-1.5"
        )
    fill(db, tmp_path)
    queries = every_query(db)
    command = [sys.executable, "-I", "-S", "-c", PLAIN_READER, OLD_DUCKDB, db.path, *queries]
    done = subprocess.run(command, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    version, old = pickle.loads(done.stdout)
    assert version.startswith("1.5.")
    assert sum(map(bool, old.values())) > 0.8 * len(queries)
    with duckdb.connect(db.path, read_only=True) as current:
        for query in queries:
            assert comparable(old[query]) == comparable(current.sql(query).fetchall()), query
