"""Where a step goes."""

import pytest

from support import jobs, reports
from support.xspace import gpu, op


def parts(db):
    return db.sql("SELECT part, time_us FROM step_parts ORDER BY position").rows()


def test_the_parts_add_up_to_the_step(db):
    jobs.store(db, jobs.tpu_job(60), "tpu")
    found = dict(parts(db))
    assert (found["matmul"], found["exposed communication"]) == pytest.approx((25, 10))
    assert sum(time for part, time in found.items() if part.startswith("idle")) == pytest.approx(10)
    assert sum(found.values()) == pytest.approx(db.runs()["step_time_us"][0])


def test_communication_behind_compute_is_not_exposed(db, capture):
    computing = op("dot.1", 0, 100, op_name="jit(f)/dot_general")
    sending = op("all-reduce.2", 60, 130, op_name="jit(f)/psum", stream=2)
    db.ingest(capture(gpu(computing, sending)))
    assert parts(db) == [
        ("matmul", pytest.approx(80)),
        ("overlapped communication", pytest.approx(20)),
        ("exposed communication", pytest.approx(30)),
    ]


def test_a_plan_has_estimated_shares_and_no_times(db):
    reports.store(db, "coreml")
    rows = db.sql("SELECT part, time_us, is_estimate FROM step_parts").rows()
    assert rows == [("convolution", None, True)]
