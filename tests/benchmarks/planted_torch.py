"""Trains a drawn model made of torch.nn's layers."""

import time

import torch
from planted_changes import LENGTH, WIDTH
from torch import nn, profiler
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)


class Layer(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.kind, hidden = block.layer, block.hidden
        if block.layer == "attention":
            self.first = nn.TransformerEncoderLayer(WIDTH, 4, hidden, dropout=0, batch_first=True)
            hidden = WIDTH
        elif block.layer == "convolution":
            self.first = nn.Conv1d(WIDTH, hidden, block.window, padding="same")
        elif block.layer == "recurrent":
            self.first = nn.GRU(WIDTH, hidden := hidden // 2, batch_first=True)
        else:
            self.first = nn.Linear(WIDTH, hidden := 2 * hidden)
        self.last = nn.Sequential(nn.GELU(), nn.Linear(hidden, WIDTH))

    def forward(self, x):
        if self.kind == "convolution":
            return self.last(self.first(x.mT).mT)
        return self.last(self.first(x)[0] if self.kind == "recurrent" else self.first(x))


class Residual(nn.Module):
    def __init__(self, block):
        super().__init__()
        self.block, self.dtype = block, getattr(torch, block.dtype)
        self.norm, self.layer = nn.LayerNorm(WIDTH), Layer(block).to(self.dtype)
        self.adapter = nn.Sequential(nn.Linear(WIDTH, 1024), nn.Linear(1024, WIDTH))
        self.requires_grad_(not block.is_frozen)

    def forward(self, x):
        block = self.block
        y = self.norm(x).repeat(1, block.stretch, 1).to(self.dtype)
        for _ in range(block.repeats):
            y = (
                checkpoint(self.layer, y, use_reentrant=False)
                if block.recomputes
                else self.layer(y)
            )
        y = y[:, :LENGTH].to(x.dtype)
        if block.has_adapter:
            y = y + self.adapter(y)
        if block.has_gate:
            y = y * torch.sin(y[..., None] * torch.arange(16.0)).mean(-1)
        return x + y


def block_name(place):
    return f"Residual_{place}"


def trainer(job):
    net = nn.Sequential(nn.Linear(WIDTH, WIDTH), *map(Residual, job.blocks))
    optimizer = torch.optim.SGD(net.parameters(), 1e-6)
    x = torch.randn(job.batch, LENGTH, WIDTH)

    def turn(number):
        with profiler.record_function(f"ProfilerStep#{number}"):
            with profiler.record_function("load_batch"):
                time.sleep(job.loader_s)
            time.sleep(job.pause_s)
            optimizer.zero_grad()
            for _ in range(job.microbatches):
                net(x).square().mean().backward()
            optimizer.step()

    return turn


def capture(turn, steps, folder):
    with profiler.profile(record_shapes=True, with_stack=True) as profile:
        for number in range(steps):
            turn(number)
    folder.mkdir()
    profile.export_chrome_trace(str(folder / "rank0.pt.trace.json"))
