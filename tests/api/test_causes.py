"""Why a row changed, and the gate on work."""

import pytest

import opledger
from support.work import inputs, layer, matmul, training
from support.xspace import event, gpu, hlo, host, instruction, op

HEAD, SYNC = matmul("head"), layer("sync", "all-reduce", 50, group_size=4)
BASE = matmul(), HEAD, SYNC
SQUARE = "bf16[1024,1024] × bf16[1024,1024]"
CHANGES = {
    "shape": (
        (matmul(time=400, inner=4096), HEAD, SYNC),
        f"{SQUARE} → bf16[1024,4096] × bf16[4096,1024], 4.00 times the FLOPs",
    ),
    "dtype": (
        (matmul(time=400, dtype="f64"), HEAD, SYNC),
        f"{SQUARE} → f64[1024,1024] × f64[1024,1024]",
    ),
    "calls": ((matmul(calls=10), HEAD, SYNC), "1 → 10 executions"),
    "speed": ((matmul(time=400), HEAD, SYNC), "the same work"),
    "collective": (
        (*BASE, layer("mlp", "all-gather", 300, group_size=4, source=("/app/mlp.py", 7))),
        "none → all-gather of 2.10 MB among 4",
    ),
}


@pytest.fixture
def pair(db, capture):
    def store(base, new):
        db.ingest(capture(base), name="a", model="m")
        db.ingest(capture(new.but(start_ns=base.start_ns + 10**9)), name="b", model="m")
        return db

    return store


@pytest.mark.parametrize("cause", CHANGES)
def test_a_change_has_its_cause_in_every_diff_and_check(pair, cli, cause):
    layers, detail = CHANGES[cause]
    db = pair(training(*BASE), training(*layers))
    for by in ("op", "scope", "type", "category", "program"):
        diff = db.diff("a", "b", by=by)
        assert diff.rows.select("cause", "detail").row(0) == (cause, detail), by
        assert diff.causes.select("cause", "layer", "detail", "user_source").rows() == [
            (cause, "mlp", detail, "/app/mlp.py:7")
        ]
    assert set(db.diff("a", "b").rows.filter(layer="head")["cause"]) == {"speed"}
    assert db.check("b", against="a").ops["cause"][0] == cause
    assert db.check("b", work=True).passed == (cause == "speed")
    assert f"{detail}, at /app/mlp.py:7" in cli("diff", "a", "b").stdout.splitlines()[2]


def test_a_resized_collective_shows_both_sizes(pair):
    larger = layer("sync", "all-reduce", 500, "f32[1024,1024]", group_size=8)
    db = pair(training(*BASE), training(matmul(), HEAD, larger))
    assert db.diff("a", "b").rows["detail"][0] == (
        "all-reduce of 2.10 MB among 4 → all-reduce of 4.19 MB among 8"
    )
    assert "Collective bytes per step: 2.1 MB → 4.19 MB (+100.0%)." in db.check(work=True).reasons


def test_ops_that_are_grouped_otherwise_are_a_fusion_change(pair):
    shape = "bf16[1024,1024]"
    members = inputs(p=shape, inside="fusion.act") + hlo(
        *(
            instruction(name, op_name=f"jit(f)/act/{name}", result=shape, inside="fusion.act")
            for name in ("tanh", "negate")
        )
    )
    _, *fused = layer("act", "fusion", 50, op_name="jit(f)/act/tanh")
    apart = layer("act", "tanh", 100), layer("act", "negate", 100)
    db = pair(training((inputs(act_x=shape) + members, *fused)), training(*apart))
    assert db.diff("a", "b").rows.select("cause", "detail").row(0) == (
        "fusion",
        "1 → 2 executions, of up to 2 → 1 fused ops",
    )


def test_without_shapes_no_cause_is_made_up(db, capture):
    for name, time in (("a", 10), ("b", 50)):
        db.ingest(capture(gpu(op("add", 0, time)).but(instructions=[])), name=name)
    assert db.diff("a", "b").rows.select("cause", "detail").rows() == [
        (None, "its work is not known")
    ]
    with pytest.raises(opledger.OpledgerError, match=r"work of a is not known.*no HLO"):
        db.check("b", against="a", work=True)


def test_a_history_carries_causes_and_follows_peak_memory(db, cli, capture):
    for day in range(8):
        layers = CHANGES["dtype"][0] if day >= 4 else BASE
        trace = training(*layers, memory=(10**9 * (3 if day >= 5 else 2), 10**10), day=day)
        db.ingest(capture(trace), name=f"r{day}", model="m")
    history = db.history("m")
    assert [(shift.run.name, shift.ops["cause"][0]) for shift in history.shifts] == [
        ("r4", "dtype")
    ]
    assert history.memory_shifts.select("name", "change_pct").rows() == [("r5", 50)]
    assert "Peak memory went from 2 GB to 3 GB at r5" in cli("history", "--model", "m").stdout
    assert "Peak memory: 2 GB → 3 GB" in cli("diff", "r4", "r5").stdout


@pytest.mark.parametrize("annotate", [True, False])
def test_the_work_gate_ignores_time_and_the_length_of_a_capture(pair, annotate):
    slow = matmul(time=900), matmul("head", 700), layer("sync", "all-reduce", 5000, group_size=4)
    db = pair(
        training(*BASE, annotate=annotate), training(*slow, gap=900, steps=9, annotate=annotate)
    )
    result = db.check(work=True, tolerance_pct=0)
    assert (result.passed, result.verdict) == (True, "no more work")
    assert result.work["change_pct"].to_list() == [0, 0, 0]


@pytest.mark.parametrize("annotate", [True, False])
def test_growth_is_held_against_the_tolerance(pair, cli, annotate):
    wider = matmul(inner=1024 + 128), HEAD, SYNC
    pair(training(*BASE, annotate=annotate), training(*wider, annotate=annotate))
    failed = cli("check", "--work", status=1).stdout
    assert "4.29 GFLOP → 4.56 GFLOP (+6.2%)" in failed
    assert "/app/mlp.py:7" in failed
    cli("check", "--work", "--tolerance-pct", 10)
    cli("check", "a", "--against", "b", "--work")


def test_more_memory_fails(pair):
    db = pair(training(*BASE, memory=(1000, 9000)), training(*BASE, memory=(1100, 8900)))
    assert db.check(work=True).reasons == ["Peak memory: 1 kB → 1.1 kB (+10.0%)."]


def test_a_wider_type_fails_however_little_it_adds(pair):
    db = pair(*(training(*BASE, matmul("gate", rows=1, inner=2, dtype=t)) for t in ("bf16", "f32")))
    assert db.check(work=True).reasons == [
        "gate computes in f32, where it had 16 bits, at /app/gate.py:7."
    ]
    assert db.check("a", against="b", work=True).passed


def test_a_recompilation_fails(pair):
    again = host(event("PjitFunction(f)", 5000, 5100), event("backend_compile", 5010, 5090))
    db = pair(training(*BASE), training(*BASE) + again)
    assert db.check(work=True).reasons == ["f is compiled again during the capture."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"run": "a", "work": True}, "no earlier run"),
        ({"work": True, "budget_ms": 1}, "ignores time"),
        ({"work": True, "tolerance_pct": -1}, "from 0 up"),
        ({"tolerance_pct": 1}, "is for --work"),
    ],
)
def test_a_gate_that_cannot_judge_says_so(pair, arguments, message):
    with pytest.raises(opledger.OpledgerError, match=message):
        pair(training(*BASE), training(*BASE)).check(**arguments)
