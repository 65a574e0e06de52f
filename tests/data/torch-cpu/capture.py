"""Makes the files beside it. It needs PyTorch, which the tests do not: `python capture.py`."""

import gzip
import json
from pathlib import Path

import torch
from torch import nn, profiler
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

HERE = Path(__file__).parent


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.qkv, self.up, self.down = (
            nn.Linear(64, 192),
            nn.Linear(64, width),
            nn.Linear(width, 64),
        )

    def forward(self, x):
        q, k, v = self.qkv(x).view(len(x), -1, 3, 4, 16).permute(2, 0, 3, 1, 4)
        x = x + functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape)
        return x + self.down(functional.relu(self.up(x)))


class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 3, stride=2, padding=1)
        self.grouped = nn.Conv2d(32, 32, (3, 5), padding=(2, 4), dilation=2, groups=4)
        self.widen = nn.ConvTranspose2d(32, 64, 2)
        self.block = Block(width)

    def forward(self, x):
        return self.block(self.widen(self.grouped(self.stem(x))).flatten(2).transpose(1, 2)).mean()


def capture(name, width):
    net, x = Net(width), torch.randn(8, 3, 32, 32)
    optimizer = torch.optim.SGD(net.parameters(), 0.01)
    with FlopCounterMode(display=False) as counter:
        net(x).backward()
    plan = profiler.schedule(wait=1, warmup=2, active=4, repeat=1)
    with profiler.profile(record_shapes=True, with_stack=True, schedule=plan) as profile:
        for _ in range(7):
            optimizer.zero_grad()
            with profiler.record_function("forward"):
                loss = net(x)
            loss.backward()
            optimizer.step()
            profile.step()
    plain = HERE / f"{name}.pt.trace.json"
    profile.export_chrome_trace(str(plain))
    trace = json.loads(plain.read_text()) | {"traceName": plain.name, "host_name": "host"}
    plain.unlink()
    Path(f"{plain}.gz").write_bytes(gzip.compress(json.dumps(trace).encode(), mtime=0))
    return {
        "torch": torch.__version__,
        "flops": {str(op): flops for op, flops in counter.get_flop_counts()["Global"].items()},
        "operators": {
            each.key: [each.count, round(each.self_cpu_time_total, 3)]
            for each in profile.key_averages()
            if each.key.startswith("aten::")
        },
    }


torch.set_num_threads(1)
answers = {"narrow": capture("narrow", 256), "wide": capture("wide", 2048)}
(HERE / "answers.json").write_text(json.dumps(answers) + "\n")
