"""Slow steps are named, with what they have that the others lack."""

import pytest

from support.kineto import annotation, launch, operator, write


def loop(steps, pauses=None, evaluations=None):
    """Steps of 1,000 µs. Some first save for a time, and some run one more operator."""
    events, at = [], 0
    for step in range(steps):
        start = at
        if step in (pauses or {}):
            events.append(annotation("save", at + 1, pauses[step] - 2))
            at += pauses[step]
        for name, time in (("aten::mm", 1000), ("aten::sort", (evaluations or {}).get(step))):
            if time:
                events += [operator(name, at, 4), *launch(at + 1, (name[6:], at + 2, time))]
                at += time
        events.append(annotation(f"ProfilerStep#{step}", start, at - start - 0.01))
    return events


@pytest.fixture
def store(db, tmp_path):
    return lambda events: db.ingest(write(tmp_path / "worker.pt.trace.json", events))


def test_a_pause_that_recurs_is_told_once_with_its_steps(store, db, cli):
    store(loop(15, pauses=dict.fromkeys((4, 9, 14), 3000)))
    (found,) = db.findings().rows(named=True)
    assert found["message"] == (
        "3 of 15 steps take 3.0 ms longer, one in every 5, while the host is in the annotation "
        "save: steps 3, 8, 13, as the next one begins."
    )
    assert (found["steps"], found["spacing"], found["time_us"]) == ([3, 8, 13], 5, 600)
    assert "Slow steps: 3 (+3.00 ms), 8 (+3.00 ms), 13 (+3.00 ms)" in cli("show").stdout


def test_steps_that_are_slow_for_different_reasons_are_told_apart(store, db):
    store(loop(20, pauses={3: 2000, 5: 2000, 11: 2000}, evaluations={8: 4000}))
    assert db.findings().select("steps", "spacing", "name").rows() == [
        ([2, 4, 10], None, "save"),
        ([8], None, "aten::sort"),
    ]


def test_a_stall_says_what_the_host_did(store, db):
    store(loop(8, pauses={5: 9000}))
    assert db.findings().select("code", "steps", "cause", "name").rows() == [
        ("stall", [4], "annotation", "save")
    ]


def test_steps_that_all_vary_are_not_slow(store, db):
    store(loop(12, evaluations={step: 10 + 270 * (step * 5 % 12) for step in range(12)}))
    assert db.sql("FROM slow_steps").is_empty()


def test_the_longest_of_many_pauses_is_no_stall(store, db):
    store(loop(4, pauses={1: 22_000, 2: 21_000, 3: 60_000}))
    assert "stall" not in db.sql("SELECT status FROM steps")["status"]
