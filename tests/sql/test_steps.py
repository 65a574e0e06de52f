"""Steps, executions, the device's time, and imbalance."""

import json
import random

import pytest

import opledger
from support import corpus
from support.workloads import gpu_executions, tpu_executions
from support.xspace import (
    consumes,
    cpu,
    event,
    gpu,
    host,
    module,
    op,
    produces,
    step,
    thread,
    tpu,
)

STEP_TIME = "SELECT step_basis, step_time_us, steady_steps FROM runs"


def body(dot=60):
    return [("dot", "jit(f)/dot_general", dot), ("tanh", "jit(f)/tanh", 30)]


@pytest.mark.parametrize("make", [tpu_executions, gpu_executions])
def test_a_step_lasts_until_the_next_ones_first_op(check, db, make):
    check(trace=make([body()] * 4, annotated=True), query=STEP_TIME, expect=[("step", 100, 4)])
    assert db.sql("SELECT step, duration_us, busy_us, status FROM steps ORDER BY 1").rows() == [
        (number, 100, 90, "steady") for number in range(4)
    ]


def test_ops_have_a_time_in_each_step(check):
    check(
        trace=tpu_executions([body(60), body(61), body(62)], annotated=True),
        query="SELECT step, wall_time_us FROM step_op_stats WHERE op_key = 'dot_general' ORDER BY 1",
        expect=[(0, 60), (1, 61), (2, 62)],
    )


def test_links_are_followed_across_threads(check):
    """Each program is enqueued by a worker while the next step's annotation is open."""
    python, worker, device = [], [], []
    for n in range(4):
        python += [
            step(n, 10 * n, 10 * n + 9),
            event("Execute", 10 * n + 1, 10 * n + 2, **produces(n, 5)),
        ]
        worker += [
            event("Scheduled", 10 * n + 11, 10 * n + 15, **consumes(n, 5)),
            event("DoEnqueueProgram", 10 * n + 12, 10 * n + 13, **produces(n, 12)),
        ]
        device += [
            module(100 * n + 50, 100 * n + 60 + n, **consumes(n, 12)),
            op("dot", 100 * n + 50, 100 * n + 60 + n),
        ]
    check(
        trace=tpu(*device) + host(*python, thread("worker", *worker)),
        query="SELECT step, busy_us FROM steps ORDER BY 1",
        expect=[(0, 10), (1, 11), (2, 12), (3, 13)],
    )


def test_cpu_executions_join_their_calls_in_order_after_a_backlog(check):
    calls = []
    for n in range(3):
        name = "CommonPjRtLoadedExecutable::ExecuteHelperOnSingleDevice"
        calls += [step(n, 10 + 10 * n, 15 + 10 * n), event(name, 11 + 10 * n, 12 + 10 * n)]
    work = [op("dot", 100 * n, 100 * n + 50 + n, run_id=n) for n in range(4)]
    check(
        trace=host(*calls) + cpu(*work),
        query="SELECT step, busy_us FROM steps ORDER BY 1",
        expect=[(0, 51), (1, 52), (2, 53)],
    )


def test_warm_up_and_a_recompile_are_marked_and_left_out(check, db):
    dispatches = [event("PjitFunction(f)", 10 * n + 0.5, 10 * n + 4) for n in range(8)]
    compiling = host(*dispatches, event("backend_compile", 50.6, 50.9))
    trace = tpu_executions([body(500), *[body()] * 3, body(900), *[body()] * 3], annotated=True)
    check(trace=trace + compiling, query=STEP_TIME, expect=[("step", 100, 5)])
    statuses = db.sql("SELECT status FROM steps ORDER BY step").to_series().to_list()
    assert statuses == [
        "warmup",
        "steady",
        "steady",
        "steady",
        "compile",
        "compile",
        "steady",
        "steady",
    ]
    assert db.sql("SELECT function_name, step, is_recompile FROM compilations").rows() == [
        ("f", 5, True)
    ]
    assert db.sql("SELECT code FROM run_warnings").rows() == [("recompiled",)]


def test_executions_cut_by_the_edges_are_left_out(check, db):
    trace = tpu_executions([body()[1:], body(), body(), body(), body()[:1]])
    check(trace=trace, query=STEP_TIME, expect=[("execution", 100, 3)])
    assert db.sql("SELECT step FROM steps WHERE status = 'cut' ORDER BY 1").rows() == [(0,), (4,)]


@pytest.mark.parametrize("linked", [True, False])
def test_gpu_executions_are_found_with_or_without_module_events(check, linked):
    looping = [("dot", "jit(f)/dot_general", 10)] * 3 + [("tanh", "jit(f)/tanh", 5)]
    trace = gpu_executions([[("add", "jit(f)/add", 1), *looping]] * 4, linked=linked)
    check(trace=trace, query=STEP_TIME, expect=[("execution", 46, 4)])


def test_a_named_program_gives_the_steps(db, capture):
    other = {"program": "jit_g", "program_id": 2}
    trace = tpu(
        module(0, 60), op("dot", 0, 60), module(70, 110, **other), op("tanh", 70, 110, **other)
    )
    folder = capture(trace)
    db.ingest(folder)
    assert db.sql(STEP_TIME).rows() == [("capture", None, None)]
    db.ingest(folder, program="g")
    db.rebuild()
    assert db.sql(STEP_TIME).rows() == [("execution", 40, 1)]
    db.remove("latest")
    db.ingest(folder, program="h")
    assert "These did: jit_f, jit_g" in db.sql("SELECT message FROM run_warnings").item()


def test_real_captures_get_their_basis(db):
    for name in ("tpu-v6e-inference", "amd-jax-attention"):
        db.ingest(corpus.xplane(name), name=name)
    assert db.sql("SELECT step_basis, step_name FROM runs ORDER BY name").rows() == [
        ("repeat", "27 programs"),
        ("execution", "jit_f"),
    ]
    assert db.sql("SELECT count(*) FROM steps WHERE step_name = 'jit_f'").item() == 400


BREAKDOWN = (
    "SELECT span_us, compute_us, exposed_communication_us, hidden_communication_us, copy_us, "
    "idle_us FROM device_time ORDER BY device"
)


def test_an_asynchronous_collective_spans_start_to_done(check):
    check(
        trace=tpu(
            op("all-gather-start.1", 0, 1),
            op("dot", 1, 41),
            op("all-gather-done.1", 50, 60),
            op("copy", 70, 100),
        ),
        query=BREAKDOWN,
        expect=[(100, 40, 20, 40, 30, 10)],
    )


def test_the_breakdown_equals_counting_each_microsecond(check):
    rng, trace, expect = random.Random(0), gpu(), []
    opcodes = {"dot": "dot", "psum": "all-reduce", "copy": "copy"}
    for device in range(8):
        ops, running = [], {name: set() for name in opcodes}
        for _ in range(12):
            name, start = rng.choice(list(opcodes)), rng.randrange(200)
            end = start + rng.randrange(1, 30)
            ops.append(op(name, start, end, opcode=opcodes[name], line=rng.randrange(3)))
            running[name] |= set(range(start, end))
        trace += gpu(*ops, device=device)
        compute, talk, copy = running.values()
        busy = compute | talk | copy
        span = max(busy) + 1 - min(busy)
        parts = (compute, talk - compute, talk & compute, copy - compute - talk)
        expect.append((span, *map(len, parts), span - len(busy)))
    check(trace=trace, query=BREAKDOWN, expect=expect)


def test_the_straggler_computes_longest_while_the_others_wait(db, capture, cli):
    def device(number, dot):
        work = [("dot", "jit(f)/dot_general", dot), ("all-reduce", "jit(f)/psum", 100 - dot)]
        return tpu_executions([work] * 3, device=number)

    db.ingest(capture([device(0, 50) + device(1, 50), device(0, 50) + device(1, 80)]))
    found = db.sql(
        "SELECT level, host, device, excess_pct FROM imbalance WHERE is_straggler ORDER BY 1"
    )
    assert found.rows() == [
        ("device", "host1", "TPU:1", pytest.approx(60)),
        ("host", "host1", None, pytest.approx(30)),
    ]
    assert "Straggler: TPU:1 of host1 computes 60% longer" in cli("show").stdout
    assert len(json.loads(cli("show", "--format", "json").stdout)["device_time"]) == 4


def with_steps(*marks):
    """Twelve executions, 100 µs apart, of which the nth is dispatched at 10 n µs."""
    trace = tpu_executions([body()] * 12)
    links = [event("Enqueue", 10 * n + 1, 10 * n + 2, **produces(n + 1, 12)) for n in range(12)]
    return trace + host(*sorted([*marks, *links], key=lambda each: each.start))


def test_two_kinds_of_step_that_could_each_be_the_main_one_get_a_warning(check):
    marks = [step(n, 10 * n, 10 * n + 5, name="critic" if n % 4 else "actor") for n in range(12)]
    check(
        trace=with_steps(*marks), query="SELECT code FROM run_warnings", expect=[("several_steps",)]
    )


def test_training_is_the_step_and_an_evaluation_stays_out_of_its_time(db, capture):
    names = ["train"] * 3 + ["eval"] * 7 + ["train"] * 2
    marks = [step(n, 10 * n, 10 * n + 5, name=name) for n, name in enumerate(names)]
    db.ingest(capture(with_steps(*marks)))
    chosen = "SELECT step_name, step_time_us, steady_steps, warning_count FROM runs"
    assert db.sql(chosen).rows() == [("train", 100, 4, 0)]
    assert db.sql("SELECT step FROM steps WHERE status = 'mixed'").rows() == [(2,)]
    db.rebuild("latest", program="eval")
    assert db.sql(chosen).rows() == [("eval", 100, 7, 0)]
    with pytest.raises(opledger.OpledgerError, match="No program or annotation named evla"):
        db.rebuild("latest", program="evla")
    assert db.sql(chosen).rows() == [("eval", 100, 7, 0)]
    db.rebuild("latest", program="")
    assert db.sql(chosen).rows() == [("train", 100, 4, 0)]


def test_steps_inside_an_annotated_epoch_are_the_steps(check):
    epochs = [step(n, 60 * n, 60 * n + 59, name="epoch") for n in range(2)]
    steps = [step(n, 10 * n + 0.5, 10 * n + 5, name="update") for n in range(12)]
    check(
        trace=with_steps(*epochs, *steps),
        query="SELECT step_name, step_time_us FROM runs",
        expect=[("update", 100)],
    )


@pytest.mark.parametrize("count", [11, 12])
def test_frequent_evaluations_stay_out_wherever_the_capture_ends(check, count):
    names = (["train_loop", "train_loop", "eval"] * 4)[:count]
    check(
        trace=with_steps(*(step(n, 10 * n, 10 * n + 5, name=name) for n, name in enumerate(names))),
        query="SELECT step_name, step_time_us FROM runs",
        expect=[("train_loop", 100)],
    )
