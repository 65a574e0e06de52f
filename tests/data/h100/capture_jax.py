"""Makes a JAX capture beside it, on an NVIDIA GPU: `python capture_jax.py FOLDER NAME`.

It trains a convolutional network. NAME is `eager`, `graphs` for the same loop in CUDA graphs, or
`saving`, which pauses in every fourth step. `clocks.jsonl` gets the time of a step by a clock.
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
STEPS = 13 if NAME == "saving" else 6
os.environ["XLA_FLAGS"] = "--xla_gpu_enable_command_buffer=" + (
    "FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL" if NAME == "graphs" else ""
)


class Net(linen.Module):
    @linen.compact
    def __call__(self, x, labels):
        half = {"dtype": jnp.bfloat16}
        for width in (64, 128, 256):
            x = linen.relu(linen.GroupNorm(8, **half)(linen.Conv(width, (3, 3), **half)(x)))
            x = linen.avg_pool(x, (2, 2), (2, 2))
        logits = linen.Dense(1000, **half)(x.mean((1, 2))).astype(jnp.float32)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


@jax.jit
def train_step(params, state, x, labels):
    loss, gradients = jax.value_and_grad(Net().apply)(params, x, labels)
    updates, state = optax.adam(1e-4).update(gradients, state)
    return optax.apply_updates(params, updates), state, loss


batch = jax.random.normal(jax.random.key(0), (256, 128, 128, 8), jnp.bfloat16), jnp.arange(256)
params = Net().init(jax.random.key(1), *batch)
state = optax.adam(1e-4).init(params)
for _ in range(4):
    params, state, loss = jax.block_until_ready(train_step(params, state, *batch))
options = jax.profiler.ProfileOptions()
options.python_tracer_level = 0
with jax.profiler.trace(OUT / f"jax-{NAME}", profiler_options=options):
    start = time.perf_counter()
    for number in range(STEPS):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            params, state, loss = train_step(params, state, *batch)
            if NAME == "saving" and number % 4 == 3:
                loss.block_until_ready()
                with jax.profiler.TraceAnnotation("save_checkpoint"):
                    time.sleep(0.03)
    loss.block_until_ready()
    step_us = (time.perf_counter() - start) / STEPS * 1e6
with (OUT / "clocks.jsonl").open("a") as clocks:
    print(json.dumps({"name": f"jax-{NAME}", "step_us": round(step_us)}), file=clocks)
