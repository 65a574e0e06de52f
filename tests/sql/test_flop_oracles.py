"""FLOPs in live captures of drawn workloads, against each framework's own count."""

import json
import random

import jax
import jax.numpy as jnp
import pytest

import opledger
from support.drawn import random_convolution, random_dot
from support.economy import rounds
from support.libraries import run_torch_script

pytestmark = pytest.mark.slow

HEAVY = "op_class IN ('matmul', 'convolution', 'attention')"


@pytest.mark.parametrize("seed", range(rounds(1, 10)))
def test_pytorch_agrees_with_its_flop_counter(db, tmp_path, seed):
    trace = tmp_path / "trace.json"
    theirs = json.loads(run_torch_script("torch_workloads.py", seed, 90, trace))
    db.ingest(trace)
    ours = db.sql(f"SELECT scope, sum(flops * executions) FROM op_work WHERE {HEAVY} GROUP BY 1")
    assert dict(ours.rows()) == theirs


@pytest.mark.parametrize("seed", range(rounds(1, 10)))
def test_jax_agrees_with_its_cost_analysis(db, seed):
    rng, compiled = random.Random(seed), {}
    for number in range(20):
        function, shapes, _ = (random_dot, random_convolution)[number % 2](rng)

        def named(lhs, rhs, function=function):
            return function(lhs, rhs)

        named.__name__ = f"case{number}"
        dtype = rng.choice(["float32", "bfloat16", "float16", "int32", "int8"])
        arrays = [jnp.ones(shape, dtype) for shape in shapes]
        compiled[f"jit_case{number}"] = jax.jit(named).lower(*arrays).compile(), arrays
    with opledger.profile(db=db.path):
        for program, arrays in compiled.values():
            jax.block_until_ready(program(*arrays))

    ours = db.sql("SELECT program, sum(flops * executions) FROM op_work GROUP BY ALL").rows()
    theirs = {name: each.cost_analysis().get("flops", 0) for name, (each, _) in compiled.items()}
    assert {name: flops for name, flops in ours if flops} == pytest.approx(
        {name: flops for name, flops in theirs.items() if flops}, rel=1e-6
    )
