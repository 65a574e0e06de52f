"""Dropping old runs' events."""

import random

import duckdb
import pytest

import opledger
from support import jobs
from support.xspace import event, host, op, tpu


def statistics(db):
    views = [
        view for view in db.schema()["view"] if "(" not in view and view not in ("events", "runs")
    ]
    return {view: db.sql(f"FROM {view} ORDER BY ALL").rows() for view in views}


def pruned(db):
    return db.sql("SELECT name FROM runs WHERE is_pruned ORDER BY name")["name"].to_list()


def test_pruning_keeps_the_statistics_and_frees_the_space(db, cli):
    noise = random.Random(0)
    notes = host(*(event("note", n, n + 1, text=noise.randbytes(400).hex()) for n in range(8000)))
    jobs.store(db, jobs.tpu_job() + notes, "large")
    jobs.store(db, jobs.gpu_job(), "kept")
    with duckdb.connect(db.path) as plain:
        plain.execute("CREATE TABLE notes AS SELECT 'mine' AS note")
    before, size = statistics(db), db.path.stat().st_size

    assert "large" in cli("prune", "large", status=2).stderr
    assert pruned(db) == []
    cli("prune", "large", input="y\n")

    assert pruned(db) == ["large"]
    assert db.path.stat().st_size < 0.8 * size
    assert (
        db.sql("SELECT DISTINCT r.name FROM events JOIN runs AS r USING (run_id)").item() == "kept"
    )
    assert [run.name for run in db.rebuild()] == ["kept"]
    assert statistics(db) == before
    assert db.sql("FROM notes").item() == "mine"
    assert (
        db.sql("SELECT count(comment) FROM duckdb_columns() WHERE table_name = 'runs'").item() > 10
    )
    with pytest.raises(opledger.OpledgerError, match="was pruned"):
        db.rebuild("large", program="jit_f")


def test_old_runs_are_chosen_by_age_and_count(db, capture):
    for day, (name, model) in enumerate([("a1", "a"), ("b1", "b"), ("a2", "a"), ("a3", "a")]):
        trace = tpu(op("dot", 0, 1)).but(start_ns=(1_600_000_000 + 86400 * day) * 10**9)
        db.ingest(capture(trace), name=name, model=model)
    db.ingest(capture(tpu(op("dot", 0, 2)).but(start_ns=None)), name="today", model="a")
    assert [run.name for run in db.prune(keep=3)] == ["a1"]
    assert [run.name for run in db.prune(model="b", older_than_days=30)] == ["b1"]
    for careless in ({}, {"model": "a"}, {"keep": -1}, {"older_than_days": -5}):
        with pytest.raises(opledger.OpledgerError, match=r"Say what to prune|cannot be -"):
            db.prune(**careless)
    db.prune(older_than_days=30)
    assert pruned(db) == ["a1", "a2", "a3", "b1"]
