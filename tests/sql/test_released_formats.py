"""Files of every released format still open, and DuckDB 1.5 alone reads a warehouse."""

import hashlib
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import opledger
from opledger.api.selects.changes import GROUPINGS
from opledger.sql import warehouse
from opledger.sql.engine import catalog
from support.released import DATA, VERSIONS, fill, unpack_lake, unpack_warehouse

ROOT = Path(__file__).parents[2]
OLD_DUCKDB = ROOT / ".venv" / "duckdb-1.5"
FROZEN = {
    "sql/schema/001_initial.sql": "5acaee265a018773",
    "tests/data/format-1.duckdb.gz": "70a3601b88f04ee3",
    "tests/data/format-1-lake.tar.gz": "abfef875163411c0",
    "tests/data/format-1.opledger": "7fe77fbae311d896",
    "sql/schema/002_upgrades.sql": "c76ccda1c2eea76d",
    "tests/data/format-2.duckdb.gz": "054bfb1c84de63a7",
    "tests/data/format-2-lake.tar.gz": "4dc62006a9438f0c",
    "tests/data/format-2-traces.tar.gz": "8001f0ea89f50e9b",
    "tests/data/format-2.opledger": "ea6b268add1c2c2f",
}
SLOWER = {
    "SELECT model, device_kind, step_basis, step_time_us, labels['note'] FROM runs": [
        ("gpt", "TPU v4", "step", 120, "größer, 'so'")
    ],
    "SELECT op_name, occurrences, self_time_us FROM framework_op_stats_no_idle": [
        ("jit(f)/mlp/dot_general", 4, 320),
        ("jit(f)/tanh", 4, 120),
        ("train", 4, 20),
    ],
    "SELECT step, busy_us FROM steps": [(step, 110) for step in range(4)],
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
    before = unpack_warehouse(version, db.path).path.read_bytes()
    steps = db.sql("SELECT name, step_time_us FROM runs ORDER BY started_at").rows()
    assert steps == [("base", 100), ("slower", 120), ("gpu", 60)]
    assert db.diff("base", "slower").change_pct == pytest.approx(20)
    check_slower(db)
    read = every_result(db)
    assert db.path.read_bytes() == before

    db.label("slower")  # a write, which migrates it
    with duckdb.connect(db.path, read_only=True) as plain:
        assert plain.sql("SELECT format_version FROM _format").fetchall() == [
            (catalog.format_version(),)
        ]
    assert every_result(db) == read
    db.rebuild("slower")
    check_slower(db)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_pruned_run_keeps_its_busy_step_and_is_not_judged_against_a_rebuilt_one(
    db, version, tmp_path
):
    unpack_warehouse(version, db.path)
    rebuilt = unpack_warehouse(version, tmp_path / "rebuilt.duckdb")
    figures = "SELECT step_time_us, step_busy_us FROM runs WHERE name = 'gpu'"
    per_step = "SELECT sum(wall_time_per_step_us) FROM op_history WHERE name = 'gpu'"
    with warehouse.writing(db.path) as connection:  # as if it had no annotations
        connection.execute("""
            UPDATE _runs SET is_pruned = name = 'gpu';
            UPDATE _summaries SET step_basis = 'execution'
            WHERE run_id IN (SELECT run_id FROM _runs WHERE is_pruned)""")
    db.rebuild(), rebuilt.rebuild()
    assert (db.sql(figures).row(0), db.sql(per_step).item()) == ((50, 50), 50)
    assert rebuilt.sql(figures).row(0) == (60, 50)
    assert db.diff("gpu", "slower").verdict == "inconclusive"


def test_what_was_released_is_untouched():
    assert VERSIONS[: catalog.format_version() - 1] == list(range(1, catalog.format_version()))
    for name, digest in FROZEN.items():
        assert hashlib.sha256((ROOT / name).read_bytes()).hexdigest().startswith(digest), name


def test_a_format_only_adds_tables_and_empty_columns():
    """Anything else could not be read in place, from a lake or a read-only file."""
    adding = r"CREATE TABLE \w+ \(.*\)|ALTER TABLE \w+ ADD COLUMN \w+ .*"
    for script in catalog.scripts("schema").values():
        for statement in re.sub("--.*", "", script).split(";")[:-1]:
            assert re.fullmatch(adding, statement.strip(), re.DOTALL), statement
            assert not re.search(r"DEFAULT|NOT NULL|SELECT", statement), statement


def test_models_that_compute_something_else_have_a_new_version(db):
    """Of the same version as the newest sample's, they must give its rows again."""
    unpack_warehouse(VERSIONS[-1], db.path)
    if db.runs()["statistics_version"].max() < catalog.MODEL_VERSION:
        pytest.skip("MODEL_VERSION has been raised since the last release")
    released = every_result(db)
    db.rebuild()
    assert every_result(db) == released


@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_export_is_restored(db, version):
    (run,) = db.ingest(DATA / f"format-{version}.opledger")
    assert (run.name, run.status) == ("slower", "added")
    check_slower(db)


def every_query(db):
    pair = f"'{db.run('base').run_id}', '{db.run('slower').run_id}'"
    arguments = {
        "": [""],
        "(per, of_program, of_number)": [f"('{per}', NULL, NULL)" for per in ("capture", "step")],
        "(wanted)": ["('base')"],
        "(base, run)": [f"({pair})"],
        "(base, run, grouped_by)": [f"({pair}, '{by}')" for by in GROUPINGS[1:-1]],
    }
    views = catalog.views().values()
    return [f"FROM {view.name}{each}" for view in views for each in arguments[view.parameters]]


def comparable(rows):
    def plain(value):
        return float(f"{value:.10g}") if isinstance(value, float) else value

    return sorted(repr([plain(value) for value in row]) for row in rows)


def every_result(db):
    queries = [query for query in every_query(db) if not query.startswith("FROM _")]
    with warehouse.reading(db.path) as connection:
        return {query: comparable(connection.sql(query).fetchall()) for query in queries}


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
    public = [rows for query, rows in old.items() if not query.startswith("FROM _")]
    assert sum(map(bool, public)) > 0.8 * len(public)
    with duckdb.connect(db.path, read_only=True) as current:
        for query in queries:
            assert comparable(old[query]) == comparable(current.sql(query).fetchall()), query


@pytest.mark.parametrize("view", ["op_work", "class_stats", "idle_causes", "memory_stats"])
def test_a_first_release_run_has_no_new_figures_and_says_why(db, tmp_path, view):
    unpack_warehouse(1, db.path)
    figure = {"op_work": "flops", "class_stats": "op_class", "idle_causes": "cause"}
    query = f"SELECT DISTINCT {figure.get(view, 'peak_bytes')}, note FROM {view}"
    for old in (db, opledger.connect(unpack_lake(1, tmp_path / "lake"))):
        ((value, note),) = old.sql(query).rows()
        assert value is None
        assert "again" in note
