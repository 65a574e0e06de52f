"""Makes a PyTorch trace beside it, on an NVIDIA GPU: `python capture_torch.py FOLDER NAME`.

It trains timm's ResNet-18. NAME is `eager`, `graphs` for the same step in one CUDA graph, or
`loading`, which waits 20 ms for each batch. `clocks.jsonl` gets the time of a step by a clock.
"""

import json
import sys
import time
from pathlib import Path

import timm
import torch
from torch import profiler

OUT, NAME = Path(sys.argv[1]), sys.argv[2]
STEPS = 6

net = timm.create_model("resnet18").to("cuda", torch.bfloat16, memory_format=torch.channels_last)
images = torch.randn(512, 3, 224, 224).to("cuda", torch.bfloat16, memory_format=torch.channels_last)
labels = torch.randint(1000, (512,), device="cuda")
optimizer = torch.optim.AdamW(net.parameters(), fused=True, capturable=True)


def train():
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(net(images), labels)
    loss.backward()
    optimizer.step()
    return loss


def load_and_train():
    with profiler.record_function("load_batch"):
        time.sleep(0.02)
    train().item()


with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        train()
torch.cuda.synchronize()
step = load_and_train if NAME == "loading" else train
if NAME == "graphs":
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train()
    step = graph.replay
for _ in range(3):
    step()
torch.cuda.synchronize()
with profiler.profile(record_shapes=True) as profile:
    start = time.perf_counter()
    for number in range(STEPS):
        with profiler.record_function(f"ProfilerStep#{number}"):
            step()
    torch.cuda.synchronize()
    step_us = (time.perf_counter() - start) / STEPS * 1e6
profile.export_chrome_trace(str(OUT / f"torch-{NAME}.pt.trace.json"))
with (OUT / "clocks.jsonl").open("a") as clocks:
    print(json.dumps({"name": f"torch-{NAME}", "step_us": round(step_us)}), file=clocks)
