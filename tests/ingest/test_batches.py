"""Small captures share a stage. Nothing may show that they did."""

import pytest

import opledger
from opledger.ingest.load import loading
from support import corpus, jobs
from support.workloads import gpu_executions, tpu_executions
from support.xspace import cpu, event, host, op, tpu

BODY = [("fusion.1", "jit(f)/mlp/dot_general", 5), ("all-reduce", "jit(f)/psum", 3)]


def nearly(row):
    """A sum of floats depends on their order in its last digit."""
    return tuple(pytest.approx(v, rel=1e-12) if isinstance(v, float) else v for v in row)


def test_a_batch_stores_what_its_captures_would_alone(db, capture, tmp_path, monkeypatch):
    folders = [
        *corpus.xplanes_at_hand("tpu-v6e-inference", "amd-jax-conv-08", "amd-jax-conv-legacy"),
        capture(jobs.tpu_job()),
        capture(jobs.gpu_job()),
        capture(tpu_executions([BODY] * 5, annotated=True)),
        capture([tpu_executions([BODY[:1]] * 3)] * 2),
        capture(gpu_executions([BODY] * 4, annotated=True)),
        capture(cpu(op("while", 0, 9), op("dot", 1, 5, inside="while")).but(warnings=("hm",))),
        capture(host(event("load:Read", 0, 5, size=3))),
        capture(host(event("nothing", 0, 5))),
    ]
    described = {"model": "m", "labels": {"a": 1}}
    alone = opledger.connect(tmp_path / "alone.duckdb")
    expected = [alone.ingest(folder, **described)[0] for folder in folders]
    monkeypatch.delattr(loading._Loader, "_load_alone")
    assert db.ingest(folders, **described) == expected
    for view in [view for view in db.schema()["view"] if "(" not in view]:
        query = f"SELECT COLUMNS(lambda c: c <> 'ingested_at') FROM {view} ORDER BY ALL"
        assert db.sql(query).rows() == [nearly(row) for row in alone.sql(query).rows()], view


def test_bad_known_and_repeated_captures_in_a_batch(db, capture):
    first, second, third, twin, bad = (capture(tpu(op("dot", 0, end))) for end in (1, 2, 3, 3, 4))
    db.ingest(first)
    (bad / "host0.xplane.pb").write_bytes((bad / "host0.xplane.pb").read_bytes()[:-5])
    with pytest.raises(opledger.CaptureError, match="is truncated"):
        db.ingest([first, second, bad, third, twin], model="m")
    assert db.sql("SELECT model, busy_time_us FROM runs ORDER BY 2").rows() == [
        ("m", n) for n in (1, 2, 3)
    ]
    assert db.sql("SELECT count(*) FROM _events").item() == 3
