"""What a PyTorch host did while its GPU idled, and the advice that follows."""

import pytest

from support.kineto import annotation, event, launch, operator, write

BACKWARD = {"tid": 2, "Fwd thread id": 1}


def call(name, start, duration, tid=1):
    return event("cuda_runtime", name, start, duration, tid)


def frame(name, start, duration):
    return event("python_function", name, start, duration)


def mm(at, kernel_us, tid=1):
    return [
        operator("aten::mm", at, 10, tid=tid),
        *launch(at + 4, ("k", at + 5, kernel_us), tid=tid),
    ]


def loop(turn, period, steps=5):
    """`turn` gives the events of a step that starts at a time."""
    marks = [annotation(f"ProfilerStep#{n}", period * n, period - 0.01) for n in range(steps)]
    return marks + [each for n in range(steps) for each in turn(period * n)]


@pytest.fixture
def first(db, tmp_path):
    """The first finding."""

    def of(events):
        db.ingest(write(tmp_path / "worker.pt.trace.json", events))
        return db.findings().row(0, named=True)

    return of


def item(at, waited):
    return [
        operator("aten::item", at, waited + 4),
        operator("aten::_local_scalar_dense", at + 1, waited + 2),
        call("cudaStreamSynchronize", at + 2, waited),
    ]


def small_launches(at, count=20):
    return [each for n in range(count) for each in mm(at + 50 * n, 5)]


# The GPU works for 1,000 µs from 5 on. Each of these fills the rest of a step of 5,000.
PAUSES = {
    ("allocation", "cudaMalloc"): lambda at: [
        operator("aten::empty", at + 20, 4970),
        call("cudaMalloc", at + 21, 4960),
    ],
    ("operator", "aten::linalg_svd"): lambda at: [
        operator("aten::linalg_svd", at + 20, 4970),
        operator("aten::_linalg_svd", at + 30, 4900),
    ],
    ("operator", "scripted"): lambda at: [
        operator("scripted", at + 20, 4970),
        *(operator("aten::sin", at + 30 + 40 * n, 30) for n in range(120)),
    ],
    ("transfer", "aten::to"): lambda at: [
        operator("aten::to", at + 20, 4970),
        call("cudaMemcpyAsync", at + 21, 4960),
    ],
    ("profiler", "Buffer Flush"): lambda at: [
        event("overhead", "Buffer Flush", at + 20, 4970, 0, -1)
    ],
    ("annotation", "load"): lambda at: [
        annotation("load", at + 20, 4970),
        operator("aten::stack", at + 1500, 3000),
    ],
    ("allocation", "hipFree"): lambda at: [
        operator("autograd::engine::evaluate_function: SumBackward0", at + 20, 4970, **BACKWARD),
        call("hipFree", at + 30, 4950, tid=2),
    ],
    ("host", None): lambda at: item(at + 20, 990),
}


@pytest.mark.parametrize(("cause", "name"), PAUSES)
def test_a_pause_is_named_after_the_call(first, cause, name):
    found = first(loop(lambda at: mm(at, 1000) + PAUSES[cause, name](at), 5000))
    assert (found["cause"], found["name"]) == (cause, name)
    assert found["time_us"] == pytest.approx(3980, abs=25)
    assert (name or "untraced code") in found["message"]


def test_launches_after_a_wait_are_blamed_on_it_with_the_users_line(first):
    def turn(at):
        asking = frame("train.py(12): log", at + 19, 2000), *item(at + 20, 1985)
        return [*mm(at, 2000), *asking, *small_launches(at + 2020)]

    found = first(loop(turn, 3020))
    assert (found["code"], found["name"], found["user_source"]) == (
        "sync_stall",
        "aten::item",
        "train.py:12",
    )
    assert found["time_us"] == pytest.approx(920, abs=5)


def test_a_wait_is_blamed_for_no_more_than_its_length(first, db):
    found = first(loop(lambda at: small_launches(at) + item(at + 965, 20), 1000))
    assert (found["code"], found["name"]) == ("dispatch_bound", "cudaLaunchKernel")
    assert "torch.compile" in found["advice"]
    assert db.sql("SELECT idle_us FROM idle_causes WHERE cause = 'sync'").item() == 4 * 20


def test_a_launch_that_does_not_start_is_not_the_hosts_doing(first):
    found = first(loop(lambda at: launch(at, ("k", at + 4000, 500)), 4400))
    assert (found["code"], found["cause"], found["advice"]) == ("mostly_idle", "device", None)


def test_loading_kernels_is_done_once(first, db):
    events = [*mm(0, 900), *launch(500, ("other", 20_600, 100))]
    events[-2]["dur"] = 20_090
    events.append(event("overhead", "Lazy Function Loading", 510, 20_000, 0, -1))
    events.append(annotation("ProfilerStep#0", 0, 20_900))
    for step in range(1, 5):
        at = 20_000 + 1000 * step
        events += [annotation(f"ProfilerStep#{step}", at, 999), *mm(at, 900)]
        events += launch(at + 500, ("other", at + 905, 100))
    found = first(events)
    assert (found["code"], found["cause"], found["name"]) == (
        "cold_start",
        "compile",
        "Lazy Function Loading",
    )
    assert db.runs()["step_time_us"].item() == pytest.approx(1000)


@pytest.mark.parametrize(("trains", "is_advised"), [(True, True), (False, False)])
def test_only_training_gets_advice_on_loaders(first, trains, is_advised):
    def turn(at):
        node = [operator("MmBackward0", at + 19, 15, **BACKWARD)] * trains
        loader = annotation("enumerate(DataLoader)#__next__", at + 100, 4800)
        return [*mm(at, 10), *node, *mm(at + 20, 10, tid=2), loader]

    assert ("workers" in (first(loop(turn, 5000))["advice"] or "")) == is_advised
