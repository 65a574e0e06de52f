"""Each op is in one phase of training, on live captures whose FLOPs tell the right answer."""

import jax
import jax.numpy as jnp
import pytest

from support.libraries import run_torch_script

ROWS, WIDTH = 64, 128
PRODUCT = 2 * ROWS * WIDTH * WIDTH
PRODUCTS = f"""
SELECT training_phase, round(sum(work_flops * step_calls) / {PRODUCT}) FROM _ops
JOIN _runs USING (run_id)
WHERE name = $run AND op_class = 'matmul' AND work_flops > 0 GROUP BY 1"""


def products(db, run):
    return dict(db.sql(PRODUCTS, {"run": run}).rows())


def phases(db):
    return dict(db.sql("SELECT phase, wall_pct FROM phase_stats").rows())


def test_jax(db, cli, tmp_path):
    def loss(weights, x):
        layer = jax.checkpoint(lambda h, _: (jnp.sin(h @ weights[1]), None))
        return jax.lax.scan(layer, jnp.sin(x @ weights[0]), length=2)[0].sum()

    @jax.jit
    def train(weights, x):
        x = jnp.sort(x)
        value, slopes = jax.value_and_grad(loss)(weights, x)
        return value, [w - jnp.tanh(g) for w, g in zip(weights, slopes, strict=True)]

    weights, x = [jnp.ones((WIDTH, WIDTH))] * 2, jnp.ones((ROWS, WIDTH))
    jax.block_until_ready(train(weights, x))
    with jax.profiler.trace(tmp_path / "capture"):
        for _ in range(5):
            jax.block_until_ready(train(weights, x))
    db.ingest(tmp_path / "capture", name="jax")
    assert products(db, "jax") == {"forward": 3, "recompute": 2, "backward": 5}
    of_types = dict(db.sql("SELECT op_type, training_phase FROM _ops WHERE side = 'device'").rows())
    assert (of_types["sort"], of_types["sub"]) == ("other", "optimizer")
    assert sum(phases(db).values()) == pytest.approx(100)
    assert "% backward" in cli("show").stdout
    assert "optimizer" in cli("ops", "--by", "phase", "--per-step").stdout


@pytest.mark.slow
def test_pytorch_without_stacks(db, tmp_path):
    run_torch_script("torch_phases.py", tmp_path)
    for name in ("plain", "reentrant", "checkpointed", "penalty"):
        db.ingest(tmp_path / f"{name}.json", name=name)
    plain = {"forward": 2, "backward": 3, "other": 2}
    assert products(db, "plain") == plain
    assert products(db, "reentrant") == products(db, "checkpointed") == plain | {"recompute": 1}
    assert products(db, "penalty").keys() == plain.keys()
    diff = db.diff("plain", "checkpointed", by="phase")
    statuses = dict(diff.rows.select("name", "status").rows())
    assert (statuses["recompute"], statuses["optimizer"]) == ("added", "matched")
    assert diff.rows["delta_us"].sum() == pytest.approx(diff.new_us - diff.base_us)
