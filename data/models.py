"""Two small models in plain JAX. Each builder returns a training step and its arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Params = Any
Step = Callable[[Params, jax.Array, jax.Array], Params]
Example = tuple[Step, tuple[Params, jax.Array, jax.Array]]

_VOCABULARY, _WIDTH, _HEADS = 256, 128, 4


def transformer(mlp_widths: tuple[int, ...] = (256, 256)) -> Example:
    """A decoder with one layer for each of `mlp_widths`."""
    random = np.random.default_rng(0)
    params = {
        "embed": _weights(random, _VOCABULARY, _WIDTH),
        "layers": [
            {
                "qkv": _weights(random, _WIDTH, 3 * _WIDTH),
                "out": _weights(random, _WIDTH, _WIDTH),
                "up": _weights(random, _WIDTH, width),
                "down": _weights(random, width, _WIDTH),
            }
            for width in mlp_widths
        ],
    }
    tokens = random.integers(_VOCABULARY, size=(8, 65), dtype=np.int32)
    batch = jnp.asarray(tokens[:, :-1]), jnp.asarray(tokens[:, 1:])
    return _sgd_step(_transformer_logits), (params, *batch)


def convnet() -> Example:
    random = np.random.default_rng(0)
    params = {
        "convs": [_weights(random, 3, 3, 3, 16), _weights(random, 3, 3, 16, 32)],
        "head": _weights(random, 32, 10),
    }
    images = jnp.asarray(random.standard_normal((16, 32, 32, 3), np.float32))
    classes = jnp.asarray(random.integers(10, size=16, dtype=np.int32))
    return _sgd_step(_convnet_logits), (params, images, classes)


def _weights(random: np.random.Generator, *shape: int) -> jax.Array:
    return jnp.asarray(0.05 * random.standard_normal(shape, np.float32))


def _sgd_step(logits_of: Callable[[Params, jax.Array], jax.Array]) -> Step:
    def loss(params: Params, inputs: jax.Array, targets: jax.Array) -> jax.Array:
        logits = logits_of(params, inputs)
        with jax.named_scope("loss"):
            return -jnp.take_along_axis(jax.nn.log_softmax(logits), targets[..., None], -1).mean()

    def train_step(params: Params, inputs: jax.Array, targets: jax.Array) -> Params:
        gradients = jax.grad(loss)(params, inputs, targets)
        with jax.named_scope("optimizer"):
            return jax.tree.map(lambda value, slope: value - 0.01 * slope, params, gradients)

    return jax.jit(train_step)


def _transformer_logits(params: Params, tokens: jax.Array) -> jax.Array:
    with jax.named_scope("embed"):
        x: jax.Array = params["embed"][tokens]
    for number, layer in enumerate(params["layers"]):
        with jax.named_scope(f"layer_{number}"):
            with jax.named_scope("attention"):
                x += _attention(layer, jax.nn.standardize(x))
            with jax.named_scope("mlp"):
                x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
    with jax.named_scope("unembed"):
        return jnp.matmul(x, params["embed"].T)


def _attention(layer: Params, x: jax.Array) -> jax.Array:
    batch, length, _ = x.shape
    query, key, value = (
        (x @ layer["qkv"]).reshape(batch, length, 3, _HEADS, -1).transpose(2, 0, 3, 1, 4)
    )
    scores = query @ key.swapaxes(-1, -2) / np.sqrt(_WIDTH / _HEADS)
    weights = jax.nn.softmax(jnp.where(np.tri(length, dtype=bool), scores, -1e9))
    return jnp.matmul((weights @ value).swapaxes(1, 2).reshape(x.shape), layer["out"])


def _convnet_logits(params: Params, x: jax.Array) -> jax.Array:
    for number, kernel in enumerate(params["convs"]):
        with jax.named_scope(f"block_{number}"):
            layout = ("NHWC", "HWIO", "NHWC")
            x = jnp.tanh(
                jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, layout)
            )
    with jax.named_scope("head"):
        return jnp.matmul(x.mean(axis=(1, 2)), params["head"])
