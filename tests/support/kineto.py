"""Writes traces as PyTorch's profiler does. Times are in µs from the capture's start."""

import gzip
import itertools
import json

START_US = 4_000_000_000_000.125
H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 80 * 10**9}
_correlations = itertools.count(1)


def event(cat, name, start, duration, tid=1, pid=7, **args):
    times = {"ts": START_US + start, "dur": duration}
    return {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, **times, "args": args}


def operator(name, start, duration, *inputs, tid=1, **args):
    """An input is a tensor's sizes, or a scalar argument as text."""
    if inputs:
        args |= {
            "Input Dims": [[] if isinstance(each, str) else each for each in inputs],
            "Input type": ["Scalar" if isinstance(each, str) else "float" for each in inputs],
            "Concrete Inputs": [each if isinstance(each, str) else "" for each in inputs],
        }
    return event("cpu_op", name, start, duration, tid, **args)


def annotation(name, start, duration, tid=1):
    return event("user_annotation", name, start, duration, tid)


def module(name, start, duration, tid=1):
    return event("python_function", f"nn.Module: {name}", start, duration, tid)


def launch(at, *kernels, tid=1, call="cudaLaunchKernel", cat="kernel", **args):
    """A call and its kernels, each a name, a start and a duration. With `at` None, no call."""
    args |= {"correlation": next(_correlations)}
    calls = [] if at is None else [event("cuda_runtime", call, at, 1, tid, **args)]
    return calls + [event(cat, *each, 7, 0, device=0, stream=7, **args) for each in kernels]


def training(steps=4, mm_us=50, first=0):
    """Steps of 200 µs: a Linear layer's matmul, and its gradient on another thread."""
    events = []
    for step in range(steps):
        at, number = first + 200 * step, {"Sequence number": step}
        backward = {"Fwd thread id": 1, "tid": 2, **number}
        events += [
            annotation(f"ProfilerStep#{step + 3}", at, 199),
            module("Net_0", at + 1, 30),
            module("Linear_0", at + 2, 20),
            operator("aten::mm", at + 3, 10, [64, 32], [32, 16], **number),
            *launch(at + 5, ("sm90_xmma_gemm_f32", at + 10, mm_us)),
            operator("autograd::engine::evaluate_function: MmBackward0", at + 100, 30, **backward),
            operator("aten::mm", at + 103, 10, [32, 64], [64, 16], tid=2),
            *launch(at + 105, ("nvjet_tst_64x8", at + 110, 40), tid=2),
        ]
    return events


def write(path, events, rank=None, keys_last=False, **keys):
    header = {"schemaVersion": 1, "deviceProperties": [H100], **keys}
    header["baseTimeNanoseconds"] = 1_750_000_000 * 10**9
    if rank is not None:
        header["distributedInfo"] = {"backend": "nccl", "rank": rank, "world_size": 2}
    body = {"traceEvents": events}
    text = json.dumps(body | header if keys_last else header | body).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path
