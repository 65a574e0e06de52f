"""Waiting in a collective is told from transferring, and blamed on what the late rank did."""

import pytest

from support.kineto import annotation, launch, operator, write


def message(name, at, until, size=2):
    args = {"Collective name": name, "dtype": "Float", "Group size": size}
    args |= {"In msg nelems": 1000, "Out msg nelems": 1000}
    kernel = "ncclDevKernel_SendRecv" if name in ("send", "recv") else "ncclDevKernel_AllReduce"
    call = operator("record_param_comms", at - 2, 1.9, **args)
    return [call, *launch(at - 1.5, (kernel, at, until - at), **args)]


def mm(at, time):
    return [operator("aten::mm", at - 2, 1.9, [8, 8], [8, 8]), *launch(at - 1.5, ("k", at, time))]


def in_turn(rank, pause, is_late=lambda rank, step: step % 3 == rank):
    """Three ranks. One pauses, then all reduce for 100 µs and compute for 1,000."""
    events, period = [], pause + 1110
    for step in range(12):
        at = 10 + period * step
        arrival = at + pause * is_late(rank, step)
        events += [annotation(f"ProfilerStep#{step}", at - 5, period - 0.1)]
        events += [annotation("gc", at - 4, arrival - at + 1)]
        events += message("allreduce", arrival, at + pause + 100, 3) + mm(at + pause + 100, 1000)
    return events


@pytest.fixture
def store(db, tmp_path):
    def job(name, ranks):
        for rank, events in enumerate(ranks):
            write(tmp_path / name / f"rank{rank}.pt.trace.json", events, rank)
        db.ingest(tmp_path / name, name=name)

    return job


def test_ranks_that_are_late_in_turn(store, db):
    store("even", [in_turn(rank, 0) for rank in range(3)])
    store("paused", [in_turn(rank, 3000) for rank in range(3)])
    found = db.findings("paused").row(0, named=True)
    assert [found[key] for key in ("code", "occurrences", "name")] == ["late_in_turn", 3, "gc"]
    assert found["time_us"] == pytest.approx(2000, rel=0.05)
    assert "exposed_communication" not in db.findings("paused")["code"]
    cause = db.diff("even", "paused").causes.row(0, named=True)
    assert cause["cause"] == "wait"
    assert cause["detail"].endswith("in the annotation gc; transfer 100 µs → 100 µs")


def test_a_steps_own_annotation_is_not_why_a_straggler_is_late(store, db):
    ranks = [in_turn(rank, 3000, lambda rank, _: rank == 1) for rank in range(3)]
    store("job", [[each for each in events if each["name"] != "gc"] for events in ranks])
    assert db.sql("SELECT rank, cause, host_op FROM stragglers").rows() == [(1, "late start", None)]
    assert db.sql("SELECT rank, cause FROM late_arrivals WHERE cause IS NOT NULL").rows() == [
        (1, "host")
    ]


def test_one_rank_cannot_tell_why_its_collective_is_slower(store, db):
    for name, pause in (("a", 0), ("b", 3000)):
        store(name, [in_turn(0, pause, lambda *_: False)])
    diff = db.diff("a", "b")
    assert diff.rows.select("name", "cause").row(0) == ("all-reduce", None)
    assert (diff.causes.height, diff.unexplained_in) == (0, "all-reduce")


def stage(rank, stages, skew=0):
    """Each computes for 1,000 µs and sends on in 50, and all begin to receive at once."""
    events = []
    for step in range(4):
        at = 10 + skew + 9000 * step
        start = at + 1050 * rank
        events += [annotation(f"ProfilerStep#{step}", at - 5, 8999)]
        events += message("recv", at, start) if rank else []
        events += mm(start, 1000)
        events += message("send", start + 1000, start + 1050) if rank < stages - 1 else []
    return events


@pytest.mark.parametrize(
    ("stages", "skew", "wait_us"), [(2, 0, 1000), (2, 700, 1000), (4, 0, 2050)]
)
def test_a_receive_waits_for_its_send(store, db, stages, skew, wait_us):
    store("job", [stage(rank, stages, skew * rank) for rank in range(stages)])
    times = db.sql("SELECT collective, wait_us, transfer_us FROM collective_stats ORDER BY 1")
    assert times.rows() == [("recv", pytest.approx(wait_us), 50), ("send", 0, 50)]
    assert "pipeline_bubble" in db.findings()["code"]


def test_a_receive_without_its_send_has_no_split(store, db):
    store("job", [stage(1, 2), stage(1, 2)])
    assert db.sql("SELECT wait_us, transfer_us FROM collective_stats").rows() == [(None, None)]
