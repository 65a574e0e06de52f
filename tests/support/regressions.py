"""Repositories in which one commit makes a training script slower, among harmless ones."""

from support.repositories import Repository

KINDS = ("wider", "loader", "recompile")
CAUSES = {"wider": {"shape"}, "loader": {"annotation"}, "recompile": {"compile"}}

LOADER = """import time

{imports}


def load_batch(rows):
    with {annotation}("load_batch"):
        time.sleep({pause})
        return {ones}((rows, 128))
"""

JAX_MODEL = """import functools

import jax
import jax.numpy as jnp

SHAPES = {{"embed": (128, 256), "up": (256, {width}), "down": ({width}, 256), "head": (256, {classes})}}


def loss(params, x):
    with jax.named_scope("embed"):
        x = jnp.tanh(x @ params["embed"])
    with jax.named_scope("mlp"):
        x = jax.nn.relu(x @ params["up"]) @ params["down"]
    with jax.named_scope("head"):
        return jnp.mean((x @ params["head"]) ** 2)


@functools.partial(jax.jit, static_argnums={static})
def train_step(params, x, rate):
    return jax.tree.map(lambda p, g: p - rate * g, params, jax.grad(loss)(params, x))
"""

JAX_SCRIPT = """import jax
import numpy as np

from net.loader import load_batch
from net.model import SHAPES, train_step

params = {name: np.full(shape, 0.001, np.float32) for name, shape in SHAPES.items()}
for step in range(12):
    with jax.profiler.StepTraceAnnotation("train", step_num=step):
        params = jax.block_until_ready(train_step(params, load_batch(1024), 0.01 / (step + 1)))
"""

TORCH_MODEL = """import torch
from torch import nn


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(256, {width}), nn.Linear({width}, 256)

    def forward(self, x):
        return self.down(self.up(x).relu())


@torch.compile(backend="eager")
def scaled(loss, name):
    return loss * len(name)


def build():
    return nn.Sequential(nn.Linear(128, 256), Mlp(), nn.Linear(256, {classes}))


def loss_of(net, x, step):
    return scaled(net(x).square().mean(), {name})
"""

TORCH_SCRIPT = """import torch

from net.loader import load_batch
from net.model import build, loss_of

torch.set_num_threads(1)
net = build()
optimizer = torch.optim.SGD(net.parameters(), 1e-6)
for step in range(8):
    optimizer.zero_grad()
    loss_of(net, load_batch(512), step).backward()
    optimizer.step()
"""


def files(framework, kind=None, *, classes=64):
    is_jax = framework == "jax"
    model = (JAX_MODEL if is_jax else TORCH_MODEL).format(
        width=1024 if kind == "wider" else 512,
        classes=classes,
        static="2" if kind == "recompile" else "()",
        name='f"step {step}"' if kind == "recompile" else '"loss"',
    )
    loader = LOADER.format(
        imports="import jax\nimport numpy as np" if is_jax else "import torch",
        annotation="jax.profiler.TraceAnnotation" if is_jax else "torch.profiler.record_function",
        pause=0.02 if kind == "loader" else 0.001,
        ones="np.ones" if is_jax else "torch.ones",
    )
    script = JAX_SCRIPT if is_jax else TORCH_SCRIPT
    return {
        "net/__init__.py": "",
        "net/model.py": model,
        "net/loader.py": loader,
        "train.py": script,
    }


def plant(folder, framework, kind, *, commits, culprit, decoy=None):
    """Returns the repository and its commits. The one at `decoy` adds a little work."""
    repository, hashes = Repository(folder), []
    for place in range(commits):
        classes = 72 if decoy is not None and place >= decoy else 64
        changed = files(framework, kind if place >= culprit else None, classes=classes)
        hashes.append(repository.commit(f"Change {place}", changed | {"NOTES": str(place)}))
    return repository, hashes
