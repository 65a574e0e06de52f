"""Profiles one small model trained in four ways, without stacks: `python torch_phases.py FOLDER`."""

import sys
from pathlib import Path

import torch
from torch.utils.checkpoint import checkpoint

weights = [torch.ones(128, 128, requires_grad=True) for _ in range(2)]
optimizer, x = torch.optim.SGD(weights), torch.ones(64, 128)


def second(h):
    return (h @ weights[1]).sin()


def with_penalty(h):
    (slope,) = torch.autograd.grad(second(h).sum(), h, create_graph=True)
    return slope.square()


WAYS = {
    "plain": second,
    "reentrant": lambda h: checkpoint(second, h, use_reentrant=True),
    "checkpointed": lambda h: checkpoint(second, h, use_reentrant=False),
    "penalty": with_penalty,
}
for name, rest in WAYS.items():
    with torch.profiler.profile(record_shapes=True) as profile:
        for step in range(4):
            with torch.profiler.record_function(f"step {step}"):
                rest((x @ weights[0]).sin()).sum().backward()
                weights[0].grad[:64] @ weights[1].grad
                optimizer.step()
                with torch.no_grad():
                    x @ weights[0]
    profile.export_chrome_trace(str(Path(sys.argv[1], f"{name}.json")))
