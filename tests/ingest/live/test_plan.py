"""Compute plans."""

import inspect
import json

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.experimental.compute_on import compute_on

import opledger
from opledger import OpledgerError
from opledger.ingest.live import jaxprs
from opledger.ingest.live.plan.planning import Planner
from opledger.ingest.stage import Stage

SQUARE = jax.ShapeDtypeStruct((32, 32), "float32")


def test_each_op_has_its_platforms_and_nothing_runs(db):
    calls = []

    def model(inputs):
        a = inputs["a"]
        with jax.named_scope("tf32"):
            lax.dot(a, a, precision=lax.DotAlgorithmPreset.TF32_TF32_F32)
        jax.debug.callback(calls.append, a)
        return jnp.tanh(a), lax.linalg.schur(a), jax.ffi.ffi_call("not_registered", SQUARE)(a)

    made = opledger.plan(model, {"a": SQUARE}, db=db)
    states = {}
    for op_name, state in made.support.select("op_name", "state").rows():
        states.setdefault(op_name.removeprefix("jit(model)/"), []).append(state)
    assert states == {
        "tf32/dot_general": ["cannot", "could run", "could run"],
        "debug_callback": ["runs", "unknown", "unknown"],
        "tanh": ["runs", "could run", "could run"],
        "schur": ["runs", "cannot", "cannot"],
        "ffi_call": ["cannot", "unknown", "unknown"],
    }
    schur = made.ops.filter(op_type="schur").row(0, named=True)
    assert (schur["supported"], schur["cost_weight"]) == (["cpu"], None)
    assert "test_plan.py:" in schur["source"]
    assert made.support.filter(state="cannot")["reason"].null_count() == 0
    assert any("cannot run on cpu: dot_general, ffi_call" in each for each in made.warnings)
    assert calls == []


def test_costs_are_found_where_only_a_compiled_program_has_them(db, monkeypatch):
    """As with the plugins for CUDA, ROCm and TPUs."""
    monkeypatch.setattr(jax.stages.Lowered, "cost_analysis", lambda _: None)
    made = opledger.plan(lambda a: a @ a, SQUARE, db=db)
    assert made.ops["flops"].to_list() == [2 * 32**3]


def test_loops_are_multiplied_out(db):
    def model(a):
        def repeat(times, step):
            return lambda b: lax.fori_loop(0, times, lambda _, c: step(c), b)

        def square(b):
            return b @ b

        a = repeat(3, repeat(4, square))(square(a))
        _, a = lax.while_loop(lambda s: s[0] < 10, lambda s: (s[0] + 2, square(s[1])), (1, a))
        a = lax.while_loop(lambda b: b[0, 0] < 1, square, a)
        return lax.cond(a[0, 0] > 0, square, jnp.sin, a)

    made = opledger.plan(jax.jit(model), SQUARE, db=db)
    dots = made.ops.filter(op_type="dot_general")
    assert list(dots["flops"] / (2 * 32**3)) == [1, 12, 5, 1, 0.5]
    assert dots["op_name"][0] == "jit(model)/dot_general"
    assert dots["cost_weight"][1] == pytest.approx(12 * dots["cost_weight"][0])
    assert made.ops["cost_weight"].sum() == pytest.approx(1)
    assert made.warnings == ["How often jit(model)/while runs is not known, so it counts once."]


def test_a_choice_by_platform_names_the_jax_that_it_needs(db, monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (0, 6, 0))
    monkeypatch.setattr(jax, "__version__", "0.6.0")
    with pytest.raises(OpledgerError, match=r"JAX 0\.6\.1 or newer .* JAX 0\.6\.0 is installed"):
        opledger.plan(lambda a: lax.platform_dependent(a, cpu=abs, default=jnp.exp), SQUARE, db=db)


@pytest.mark.skipif(jax.__version_info__ < (0, 6, 1), reason="platform_dependent is refused")
def test_host_work_stays_on_the_cpu_in_a_plan_for_an_accelerator():
    if "out_memory_spaces" in inspect.signature(compute_on).parameters:
        space = jax.memory.Space.Device
        on_host = compute_on(jnp.sin, compute_type="device_host", out_memory_spaces=space)
    else:
        on_host = compute_on("device_host")(jax.jit(jnp.sin))

    def model(a):
        a = lax.platform_dependent(on_host(a), cpu=jnp.cos, default=jnp.exp)
        return jax.pure_callback(abs, SQUARE, a), lax.linalg.schur(a)

    with Stage() as stage:
        Planner(stage, "tpu").write(jaxprs.trace(model, [SQUARE]))
        stage.flush()
        placed = dict(stage.connection.sql("SELECT op_type, preferred FROM _placements").fetchall())
    del placed["platform_index"]
    assert placed == {"sin": "cpu", "exp": "tpu", "pure_callback": "cpu", "schur": None}


def test_bad_input_names_its_cause(db):
    with pytest.raises(OpledgerError, match="cannot trace float: ConcretizationTypeError"):
        opledger.plan(float, jnp.ones(()), db=db)
    with pytest.raises(OpledgerError, match="no device 'cpu:99'"):
        opledger.plan(jnp.sin, SQUARE, device="cpu:99", db=db)


def test_the_command(cli, db, tmp_path):
    (tmp_path / "model.py").write_text(
        "import jax\n"
        "def build():\n"
        "    return jax.lax.linalg.schur, (jax.ShapeDtypeStruct((4, 4), 'float32'),)\n"
    )
    lines = cli("plan", "model.py:build", "--name", "first").stdout.splitlines()
    assert lines[1].split() == ["0", "jit(schur)/schur", "cpu", "cuda,", "tpu"]
    (row,) = json.loads(cli("plan", "model.py:build", "--format", "json").stdout)
    assert row["supported"] == ["cpu"]
    assert db.run("first").run_id != row["run_id"]
    assert "no function 'biuld'" in cli("plan", "model.py:biuld", status=2).stderr
