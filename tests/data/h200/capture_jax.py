"""Makes a JAX capture beside it, on an NVIDIA GPU: `python capture_jax.py FOLDER NAME`.

NAME is `graphs`, `eager` for the same loop without CUDA graphs, `recomputing`, or `reading`,
which reads the loss in each step. `clocks.jsonl` gets the time of a step by a clock.
"""

import json
import os
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import optax
from flax import linen

OUT, NAME = Path(sys.argv[1]), sys.argv[2]
STEPS = 6
os.environ["XLA_FLAGS"] = "--xla_gpu_enable_command_buffer=" + (
    "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL" if NAME == "graphs" else ""
)


class Block(linen.Module):
    @linen.compact
    def __call__(self, x):
        half = {"dtype": jnp.bfloat16}
        x += linen.MultiHeadAttention(8, **half)(linen.LayerNorm(**half)(x))
        hidden = linen.gelu(linen.Dense(4096, **half)(linen.LayerNorm(**half)(x)))
        return x + linen.Dense(1024, **half)(hidden)


class Net(linen.Module):
    @linen.compact
    def __call__(self, x):
        for number in range(2):
            x = (linen.remat(Block) if NAME == "recomputing" else Block)(name=f"block_{number}")(x)
        return jnp.square(x.astype(jnp.float32)).mean()


@jax.jit
def train_step(params, state, x):
    loss, gradients = jax.value_and_grad(Net().apply)(params, x)
    updates, state = optax.adam(1e-4).update(gradients, state)
    return optax.apply_updates(params, updates), state, loss


x = jax.random.normal(jax.random.key(0), (2 if NAME == "reading" else 32, 512, 1024), jnp.bfloat16)
params = Net().init(jax.random.key(1), x)
state = optax.adam(1e-4).init(params)
for _ in range(4):
    params, state, loss = jax.block_until_ready(train_step(params, state, x))
options = jax.profiler.ProfileOptions()
options.python_tracer_level = int(NAME == "reading")
with jax.profiler.trace(OUT / f"jax-{NAME}", profiler_options=options):
    start = time.perf_counter()
    for number in range(STEPS):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            params, state, loss = train_step(params, state, x)
            if NAME == "reading":
                float(loss)
    loss.block_until_ready()
    step_us = (time.perf_counter() - start) / STEPS * 1e6
with (OUT / "clocks.jsonl").open("a") as clocks:
    print(json.dumps({"name": f"jax-{NAME}", "step_us": round(step_us)}), file=clocks)
