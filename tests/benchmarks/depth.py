"""Ingests PyTorch traces whose ranges nest ever deeper, to see that time is linear in the depth.

    python tests/benchmarks/depth.py

Each has five steps, and launches one kernel at each depth. The exit status is 1 on a miss.
"""

import json
import sys
import tempfile
from pathlib import Path

import measure

DEPTHS = (1440, 14400)
STEPS = 5
NAMES = {"python_function": "model.py(7): f", "cpu_op": "aten::mm", "user_annotation": "block"}


def records(category, depth):
    def record(cat, name, ts, dur, pid=1, **args):
        place = {"pid": pid, "tid": pid, "ts": ts, "dur": dur}
        return {"ph": "X", "cat": cat, "name": name, **place, "args": args}

    for step in range(STEPS):
        start = 1e6 + step * 40 * depth
        yield record("user_annotation", f"ProfilerStep#{step}", start, 40 * depth - 1)
        for level in range(depth):
            now, link = start + 20 * level, 1 + step * depth + level
            yield record(category, NAMES[category], now + 1, 39 * depth - 21 * level)
            yield record("cpu_op", "aten::add", now + 2, 10)
            yield record("cuda_runtime", "cudaLaunchKernel", now + 4, 3, correlation=link)
            yield record("kernel", "add", now + 9, 5, pid=0, correlation=link)


def write(folder, category, depth):
    path = Path(folder, f"{category}-{depth}.pt.trace.json")
    with path.open("w") as file:
        file.write('{"schemaVersion": 1, "deviceProperties": [{"id": 0}], "traceEvents": [')
        file.writelines(f"{json.dumps(each)}," for each in records(category, depth))
        file.write("{}]}")
    return path


def main():
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        for category in NAMES:
            low, deep = (measure.ingest(write(folder, category, depth)) for depth in DEPTHS)
            ratio = deep.seconds / low.seconds
            shown = f"{ratio:.1f}x ({low.seconds:.2f} s and {deep.seconds:.2f} s)"
            verdicts.append((f"{category}: ten times as deep within 12x", shown, ratio <= 12))
    return not measure.print_verdicts(verdicts)


if __name__ == "__main__":
    sys.exit(main())
