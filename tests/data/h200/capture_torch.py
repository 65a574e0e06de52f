"""Makes the PyTorch traces beside it and others, on a GPU: `python capture_torch.py FOLDER`.

Each is one small transformer's training loop, with one thing wrong or none. `clocks.jsonl` gets
the time of a step by a clock around the loop.
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch import nn, profiler
from torch.utils.checkpoint import checkpoint

OUT = Path(sys.argv[1])


class Net(nn.Module):
    def __init__(self, recomputes):
        super().__init__()
        self.recomputes = recomputes
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(1024, 8, 4096, dropout=0, batch_first=True) for _ in range(2)
        )

    def forward(self, x):
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=False) if self.recomputes else layer(x)
        return x.float().square().mean()


def training(batch=64, recomputes=False):
    net = Net(recomputes).cuda().bfloat16()
    x = torch.randn(batch, 1024, 1024, device="cuda", dtype=torch.bfloat16)
    optimizer = torch.optim.Adam(net.parameters(), fused=True, capturable=True)

    def train():
        optimizer.zero_grad()
        loss = net(x)
        loss.backward()
        optimizer.step()
        return loss

    return train, net


def graphed(train):
    with torch.cuda.stream(torch.cuda.Stream()):
        train()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train()
    return graph.replay


def capture(name, step, steps=5, warmup=3, with_stack=False):
    for _ in range(warmup):
        step(0)
    torch.cuda.synchronize()
    with profiler.profile(record_shapes=True, with_stack=with_stack) as profile:
        start = time.perf_counter()
        for number in range(steps):
            with profiler.record_function(f"ProfilerStep#{number}"):
                step(number)
        torch.cuda.synchronize()
        step_us = (time.perf_counter() - start) / steps * 1e6
    profile.export_chrome_trace(str(OUT / f"torch-{name}.pt.trace.json"))
    with (OUT / "clocks.jsonl").open("a") as clocks:
        print(json.dumps({"name": f"torch-{name}", "step_us": round(step_us)}), file=clocks)


def norms(net):
    return sum(parameter.grad.float().norm().item() for parameter in net.parameters())


def main():
    train, net = training()
    capture("cold", lambda _: train(), warmup=0)
    capture("eager", lambda _: train(), with_stack=True)
    capture("freeing", lambda _: (train(), torch.cuda.empty_cache()))
    matrix = torch.randn(700, 700)
    capture("cpu-operator", lambda _: (torch.linalg.svd(matrix), train()), with_stack=True)
    pageable = torch.randn(64, 1024, 1024)
    capture("copying", lambda _: (pageable.cuda(), train()))
    capture("pausing", lambda n: (train().item(), n % 4 == 3 and time.sleep(0.1)), steps=13)
    recomputing, _ = training(recomputes=True)
    capture("recomputing", lambda _: recomputing())
    small, net = training(batch=1)
    capture("small", lambda _: small())
    medium, net = training(batch=8)
    capture("reading", lambda _: (medium(), norms(net)), with_stack=True)
    replay = graphed(training()[0])
    capture("graphs", lambda _: replay())


main()
