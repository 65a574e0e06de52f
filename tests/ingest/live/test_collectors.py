"""Op-by-op runs and their metric collectors."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback

import opledger
from opledger import Metric, OpledgerError

X = np.linspace(0.1, 1, 4, dtype="float32")


@jax.custom_vjp
def doubled(x):
    return 2 * x


doubled.defvjp(lambda x: (2 * x, None), lambda _, g: (3 * g,))


def loss(x):
    with jax.named_scope("layers"):
        carry, ys = lax.scan(lambda c, y: (jnp.tanh(c + y * x), c), x, x, reverse=True)
    chosen = lax.cond(x[0] > 0, jnp.sin, jnp.cos, carry)
    return (doubled(jax.nn.relu(jax.checkpoint(jnp.exp)(chosen))) + ys[1]).sum()


def incremented(x):
    if not hasattr(jax, "freeze"):
        return x.at[0].add(1)
    ref = jax.new_ref(x)
    ref[0] += 1
    return jax.freeze(ref)


def everything(state, mode):
    x = state["x"]
    grow = lambda v: lax.while_loop(lambda v: v < 3, lambda v: v * 2, v)  # noqa: E731
    return {
        mode: jax.jit(jax.value_and_grad(loss))(x),
        "loops": (grow(x[0]), jax.vmap(grow)(x), lax.scan(lambda c, y: (c, y), 1.0, x[:0])),
        "random": lax.map(jax.random.normal, jax.random.split(state["key"], 2)),
        "solved": jnp.linalg.solve(jnp.diag(x), x),
        "others": (incremented(x), 7, None),
    }


def sines(x):
    return lax.fori_loop(0, 3, lambda _, v: jnp.sin(v), x)


def metrics(db):
    query = "SELECT metric, kind, value, text FROM op_metrics WHERE op_name LIKE '%/sin'"
    return {name: tuple(rest) for name, *rest in db.sql(query).rows()}


class Constant:
    def __init__(self, state=0, **values):
        self.state, self.values, self.inits = state, values or {"calls": 1}, []

    def init(self, devices):
        self.inits.append(devices)

    def start(self, device):
        return self.state

    def stop(self, state):
        return self.values


def test_outputs_equal_a_direct_call_through_every_kind_of_control_flow(db):
    state = {"x": jnp.asarray(X), "key": jax.random.key(0)}
    got = opledger.profile_ops(everything, state, "train", db=db, collectors=["memory"])
    expected = jax.jit(everything, static_argnums=1)(state, "train")
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-5), got, expected)
    ops = dict(db.sql("SELECT op_type, sum(occurrences) FROM framework_op_stats GROUP BY 1").rows())
    assert ops["tanh"] == 4
    assert not {"jit", "cond", "remat2", "custom_jvp_call", "custom_vjp_call"} & set(ops)
    assert db.sql("SELECT code FROM run_warnings").rows() == [("unfused",)]


def test_metrics_aggregate_by_kind(db):
    typed = Constant(
        time=Metric.duration(2),
        share=Metric.percent(5),
        rate=Metric.ratio(0.5),
        plain=np.int32(2),
        word="fast",
    )
    collectors = [typed, Constant(None, unsupported=1), Constant(plain=1)]
    opledger.profile_ops(sines, X, db=db, collectors=collectors)
    assert typed.inits == [jax.devices()[:1]]
    assert metrics(db) == {
        "time": ("duration", 6, None),
        "share": ("percent", 15, None),
        "rate": ("ratio", 0.5, None),
        "plain": ("count", 6, None),
        "Constant.plain": ("count", 3, None),
        "word": ("text", None, "fast"),
    }


def test_shipped_collectors_and_the_warning_against_a_trace(db):
    @jax.jit
    def model(a):
        with jax.named_scope("mlp"):
            return a @ a

    a = jnp.ones((64, 64))
    opledger.profile_ops(model, a, db=db, name="ops")
    query = "SELECT metric, value FROM op_metrics WHERE op_name = 'jit(model)/mlp/dot_general'"
    found = dict(db.sql(query).rows())
    assert found["flops"] == 2 * 64**3
    assert (found["bytes_accessed"], found["output_bytes"]) == (3 * a.nbytes, a.nbytes)
    assert "cpu_time" in found
    with opledger.profile(db=db, name="trace"):
        model(a).block_until_ready()
    assert any("unfused" in warning for warning in db.diff("trace", "ops").warnings)


def test_a_failing_collector_costs_only_its_own_metrics(db):
    class Tires(Constant):
        def stop(self, state):
            self.state += 1
            return {"lost": 1 / (3 - self.state)}

    opledger.profile_ops(sines, X, db=db, collectors=[Tires(), lambda: [][0], Constant()])
    assert db.sql("SELECT DISTINCT metric FROM op_metrics").rows() == [("calls",)]
    said = db.sql("SELECT message FROM run_warnings WHERE code = 'collector_failed'")["message"]
    assert len(said) == 2
    assert any("Tires" in each and "ZeroDivisionError" in each for each in said)


def test_collectors_are_found_by_name_and_entry_point(db, tmp_path, monkeypatch):
    (tmp_path / "plug-1.dist-info").mkdir()
    (tmp_path / "plug-1.dist-info/METADATA").write_text("Name: plug\nVersion: 1\n")
    (tmp_path / "plug-1.dist-info/entry_points.txt").write_text(
        f"[opledger.collectors]\nplugged = {__name__}:Constant\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    opledger.register_collector("mine", lambda: Constant(mine=2))
    opledger.profile_ops(sines, X, db=db, collectors=["mine", "plugged"])
    assert metrics(db) == {"mine": ("count", 6, None), "calls": ("count", 3, None)}


def test_side_effects_happen_once_and_nothing_compiles_inside_an_op(db):
    seen, compiles = [], []

    def note(x):
        seen.append(1)
        return x

    def noisy(x):
        jax.debug.callback(note, x)
        return jnp.sin(jax.pure_callback(note, x, io_callback(note, x, x, ordered=True)))

    class Compiles:
        def start(self, device):
            return len(compiles)

        def stop(self, state):
            return {"compiles": len(compiles) - state}

    def listen(event, *_, **__):
        compiles.extend([event] * ("backend_compile" in event))

    jax.monitoring.register_event_duration_secs_listener(listen)
    opledger.profile_ops(noisy, jnp.ones(11), db=db, collectors=["flops", Compiles])
    assert len(seen) == 3
    assert compiles
    assert db.sql("SELECT max(value) FROM op_metrics WHERE metric = 'compiles'").item() == 0


def test_a_failure_to_store_keeps_the_outputs(db_path, caplog):
    db_path.write_text("not a warehouse")
    np.testing.assert_allclose(opledger.profile_ops(sines, X, db=db_path), sines(X), rtol=1e-6)
    assert "was not stored" in caplog.text


@pytest.mark.parametrize(
    ("function", "argument", "settings", "cause"),
    [
        (lambda x: x if x[0] else -x, X, {}, "cannot trace <lambda>: TracerBool"),
        (sines, jax.ShapeDtypeStruct((2,), "float32"), {}, "needs real arrays"),
        (sines, X, {"collectors": ["flop"]}, "no collector 'flop'.*flops"),
        (sines, X, {"collectors": [3]}, "int is not a collector"),
        (sines, X, {"device": "cpu:99"}, "no device 'cpu:99'"),
    ],
)
def test_bad_input_names_its_cause(db, function, argument, settings, cause):
    with pytest.raises(OpledgerError, match=cause):
        opledger.profile_ops(function, argument, db=db, **settings)
