"""Trains a drawn model made of Flax's layers."""

import time

import jax
import jax.numpy as jnp
import optax
from flax import linen
from planted_changes import LENGTH, WIDTH, Block

jax.config.update("jax_enable_x64", True)


class Layer(linen.Module):
    block: Block

    @linen.compact
    def __call__(self, x):
        block, dtype = self.block, self.block.dtype
        if block.layer == "attention":
            return linen.MultiHeadAttention(4, qkv_features=block.hidden, dtype=dtype)(x)
        if block.layer == "convolution":
            hidden = linen.Conv(block.hidden, block.window, dtype=dtype)(x)
        elif block.layer == "recurrent":
            cell = linen.GRUCell(block.hidden // 2, dtype=dtype, param_dtype=dtype)
            hidden = linen.RNN(cell)(x.astype(dtype))
        else:
            hidden = linen.Dense(2 * block.hidden, dtype=dtype)(x)
        return linen.Dense(WIDTH, dtype=dtype)(linen.gelu(hidden))


class Residual(linen.Module):
    block: Block

    @linen.compact
    def __call__(self, x):
        block = self.block
        layer = (linen.remat(Layer) if block.recomputes else Layer)(block, name="layer")
        y = jnp.tile(linen.LayerNorm()(x), (1, block.stretch, 1))
        for _ in range(block.repeats):
            y = layer(y)
        y = y[:, :LENGTH].astype(x.dtype)
        if block.has_adapter:
            y += linen.Dense(WIDTH, name="down")(linen.Dense(1024, name="up")(y))
        if block.has_gate:
            y *= jnp.sin(y[..., None] * jnp.arange(16, dtype=x.dtype)).mean(-1)
        return x + y


class Net(linen.Module):
    blocks: tuple[Block, ...]

    @linen.compact
    def __call__(self, x):
        x = linen.Dense(WIDTH, name="stem")(x)
        for place, block in enumerate(self.blocks):
            x = Residual(block, name=f"block_{place}")(x)
        return jnp.square(x).mean()


def block_name(place):
    return f"block_{place}"


def trainer(job):
    net, optimizer = Net(job.blocks), optax.sgd(1e-6)
    x = jax.random.normal(jax.random.key(0), (job.batch, LENGTH, WIDTH), jnp.float32)
    shapes = jax.eval_shape(net.init, jax.random.key(1), x)["params"]
    params = jax.tree.map(lambda each: jnp.full(each.shape, 0.003, each.dtype), shapes)
    frozen = {block_name(place) for place, block in enumerate(job.blocks) if block.is_frozen}
    fixed = {name: params.pop(name) for name in frozen}

    def train_step(params, fixed, x):
        gradients = jax.grad(lambda own: net.apply({"params": own | fixed}, x))(params)
        return optax.apply_updates(params, optimizer.update(gradients, optimizer.init(params))[0])

    compiled = jax.jit(train_step)

    def turn(number):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            with jax.profiler.TraceAnnotation("load_batch"):
                time.sleep(job.loader_s)
            time.sleep(job.pause_s)
            if job.recompiles:
                jax.clear_caches()
            for _ in range(job.microbatches):
                jax.block_until_ready(compiled(params, fixed, x))

    return turn


def capture(turn, steps, folder):
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace(folder, profiler_options=options):
        for number in range(steps):
            turn(number)
    jax.clear_caches()
