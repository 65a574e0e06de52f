"""Idle time goes to what the host did before it asked for the work that ended it."""

import random

import pytest

from support.work import matmul, training
from support.xspace import UInt, event, gpu, host, launch, module, op, ps, step, thread, tpu

CAUSES = "SELECT cause, name, idle_us FROM idle_causes ORDER BY ALL"


def two_executions(asked, *doing, clock=0):
    """The TPU is idle from 10 to 110. Its own clock is ahead of the host's by `clock`."""
    device = [
        each
        for number, at in enumerate((0, 110))
        for stats in [{"device_offset_ps": UInt(ps(at + clock))}]
        for each in (
            module(at, at + 10, run_id=number, **stats),
            op("add", at, at + 10, op_name="", **stats),
        )
    ]
    calls = (
        event("PjitFunction(f)", asked - 1, asked + 1),
        event("Execute::", asked, asked, run_id=1),
    )
    return tpu(*device) + host(*calls, *doing)


@pytest.mark.parametrize("clock", [0, 5000])
def test_the_innermost_host_op_is_to_blame(check, clock):
    doing = step(0, 0, 200), event("data", 5, 70), event("DevicePut", 30, 40), event("log", 80, 85)
    check(
        trace=two_executions(105, *doing, clock=clock),
        query=CAUSES,
        expect=[
            ("annotation", "data", 50),
            ("annotation", "log", 5),
            ("dispatch", "jit_f", 6),
            ("host", None, 29),
            ("transfer", "DevicePut", 10),
        ],
    )


def test_a_gap_before_work_that_was_asked_for_is_the_devices(check):
    check(
        trace=two_executions(5, event("data", 7, 200)), query=CAUSES, expect=[("device", None, 100)]
    )


def test_another_threads_annotation_is_not_to_blame(check):
    check(
        trace=two_executions(110, thread("Thread-1", event("prefetch", 0, 200))),
        query=CAUSES,
        expect=[("dispatch", "jit_f", 1), ("host", None, 99)],
    )


def test_a_call_that_compiles_is_compilation_throughout(check):
    doing = event("PjitFunction(f)", 20, 112), event("backend_compile", 50, 90)
    check(
        trace=two_executions(110, *doing),
        query=CAUSES,
        expect=[("compile", "jit_f", 90), ("host", None, 10)],
    )


def test_gaps_inside_a_gpu_program_are_dispatch_if_the_kernel_was_launched_late(check):
    kernels = [op(f"add.{n}", at, at + 10, correlation_id=n) for n, at in enumerate((5, 17, 60), 1)]
    calls = [launch(at, at + 1, correlation_id=n) for n, at in enumerate((1, 3, 55), 1)]
    check(
        trace=gpu(*kernels) + host(event("jit_f:XLA GPU module", 0, 58), *calls),
        query=CAUSES,
        expect=[("device", None, 2), ("dispatch", "jit_f", 33)],
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_causes_add_up_to_the_idle_time(db, capture, seed):
    rng, trace = random.Random(seed), host()
    for number in range(1, 120):
        at, link = rng.uniform(50, 3000), {"correlation_id": number}
        program = {"program": rng.choice(["jit_f", "jit_g"]), "line": rng.randrange(3)}
        kernel = op(f"add.{number % 9}", at, at + rng.uniform(0, 30), **link, **program)
        asked = at - rng.uniform(-5, 50)
        trace += gpu(kernel, device=number % 2) + host(
            launch(asked, asked, **link),
            event(f"{program['program']}:XLA GPU module", asked, asked),
            event("PjitFunction(f)", 25 * number, 25 * number + 5),
            event(rng.choice(["data", "DevicePut"]), 25 * number + 7, 25 * number + 20),
        )
    db.ingest(capture(trace))
    sums = db.sql("SELECT device, sum(idle_us) FROM idle_causes GROUP BY ALL").rows()
    assert dict(sums) == pytest.approx(
        dict(db.sql("SELECT device, idle_us FROM device_time").rows())
    )
    assert db.sql("SELECT count(DISTINCT cause) FROM idle_causes").item() == 5


@pytest.mark.parametrize("annotate", [True, False])
def test_a_diff_splits_its_idle_row(db, capture, annotate):
    db.ingest(capture(training(matmul(), gap=10, doing="log", annotate=annotate)), name="a")
    db.ingest(capture(training(matmul(), gap=400, doing="data", annotate=annotate)), name="b")
    diff = db.diff("a", "b")
    assert diff.idle.drop("detail", "user_source").rows() == [
        ("annotation", "data", 0, 400, 400),
        ("annotation", "log", 10, 0, -10),
    ]
    row = (diff.rows if annotate else diff.gaps).row(0, named=True)
    assert (row["delta_us"], row["cause"], row["detail"]) == (
        390,
        "annotation",
        "the host is in the annotation data",
    )
    assert diff.causes["cause"].to_list() == ["annotation"]


def test_jax_catches_up_after_it_waited_for_a_result(check):
    check(
        trace=two_executions(105, event("$api.py:3154 block_until_ready", -200, 12)),
        query=CAUSES,
        expect=[("sync", "block_until_ready", 100)],
    )


def test_a_wait_that_outlasts_the_launch_is_not_what_held_it_up(check):
    check(
        trace=two_executions(109, event("CommonPjRtBuffer::Await", 5, 200)),
        query="SELECT cause FROM idle_causes WHERE idle_us > 50",
        expect=[("device",)],
    )
