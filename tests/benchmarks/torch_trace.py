"""Repeats a real trace of PyTorch's profiler in time.

python tests/benchmarks/torch_trace.py FOLDER TIMES
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import corpus

SOURCE = corpus.ROOT.parent / "field/torch-ddp-a100/rank0.pt.trace.json.gz"
# Args that tie events together, which must not tie one repetition to another.
IDS = ("External id", "correlation", "Sequence number", "Record function id", "Ev Idx")
ID_STRIDE = 1 << 20
STEP = "ProfilerStep#"


def ensure(folder, times):
    """The trace's folder, which a child process makes if it is not there yet."""
    path = Path(folder).resolve() / f"torch-{times}"
    if not path.exists():
        subprocess.run([sys.executable, __file__, folder, str(times)], check=True)
    return path


def _moved(record, turn, period_us, steps):
    moved = record | {"ts": round(record["ts"] + turn * period_us, 3)}
    if "id" in record:
        moved["id"] += turn * ID_STRIDE
    if args := record.get("args"):
        moved["args"] = args | {key: args[key] + turn * ID_STRIDE for key in IDS if key in args}
    if record["name"].startswith(STEP):
        moved["name"] = f"{STEP}{int(record['name'].removeprefix(STEP)) + turn * steps}"
    return moved


def main(folder, times):
    trace = json.loads(gzip.decompress(SOURCE.read_bytes()))
    once, repeated = [], []
    for record in trace["traceEvents"]:
        is_once = record["ph"] in ("M", "i") or record.get("cat") == "Trace"
        (once if is_once else repeated).append(record)
    first_us = min(record["ts"] for record in repeated)
    period_us = (
        round(max(record["ts"] + record.get("dur", 0) for record in repeated) - first_us) + 1
    )
    steps = len({record["name"] for record in repeated if record["name"].startswith(STEP)})
    head, tail = json.dumps(trace | {"traceEvents": ["HERE", *once]}).split('"HERE", ')
    unfinished = Path(folder, f"unfinished-torch-{times}")
    unfinished.mkdir(parents=True, exist_ok=True)
    with (unfinished / "rank0.pt.trace.json").open("w") as file:
        file.write(head)
        for turn in range(int(times)):
            file.writelines(f"{json.dumps(_moved(r, turn, period_us, steps))}, " for r in repeated)
        file.write(tail)
    unfinished.rename(Path(folder, f"torch-{times}"))


if __name__ == "__main__":
    main(*sys.argv[1:])
