"""Times `opledger ingest` on JSON traces of 1,000,000 events.

    python tests/benchmarks/json_trace.py [cpu] [tpu]

The exit status is 1 if an ingest takes over 10 s or 1 GB.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import measure

EVENTS, OPS = 1_000_000, 499
SECONDS, PEAK_BYTES = 10, 1e9


def cpu_events(run):
    for op in range(500):
        name, ts = f"fusion.{op}", (run * 500 + op) * 10.125
        args = {"device_ordinal": "0", "hlo_module": "jit_f", "hlo_op": name, "run_id": str(run)}
        yield {"tid": 1, "ts": ts, "dur": 8.5, "name": name, "args": args}
        yield {"tid": 1, "ts": ts + 8, "dur": 0.25, "name": f"end: {name}"}


def tpu_events(run):
    start = run * 5000
    yield {"tid": 2, "ts": start, "dur": 4995, "name": "jit_f(7)", "args": {"run_id": str(run)}}
    for op in range(OPS):
        name, ts = f"fusion.{op}", start + op * 10.001
        args = {
            "bytes_accessed": "3145728",
            "device_duration_ps": str(8_500_000 + run),
            "device_offset_ps": str(round(ts * 1e6)),
            "hlo_category": "loop fusion",
            "long_name": f"%{name} = f16[1024,1024]{{1,0}} fusion(f16[1024,1024]{{1,0}} %x)",
            "model_flops": "1048576",
            "tf_op": f"jit(f)/layer_{op}/mul:",
        }
        yield {"tid": 3, "ts": ts, "dur": 8.5, "name": name, "args": args}


CASES = {"cpu": ("/host:CPU", cpu_events), "tpu": ("/device:TPU:0", tpu_events)}


def write(path, plane, events):
    names = [("process_name", 0, plane), ("thread_name", 2, "XLA Modules")]
    with gzip.open(path, "wt", compresslevel=1) as out:
        out.write('{"traceEvents":[')
        for what, tid, name in [*names, ("thread_name", 3, "XLA Ops")]:
            record = {"ph": "M", "pid": 1, "tid": tid, "name": what, "args": {"name": name}}
            out.write(json.dumps(record) + ",")
        for run in range(EVENTS // len(list(events(0)))):
            out.write(json.dumps([{"ph": "X", "pid": 1, **e} for e in events(run)])[1:-1] + ",")
        out.write("{}]}")


def main():
    costs = {}
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "host.trace.json.gz")
            write(path, *CASES[case])
            costs[case] = measure.ingest(path)
    print(measure.describe_machine("opledger", "duckdb"))
    measure.print_table(["Trace", "Ingest"], costs.items())
    return any(cost.seconds > SECONDS or cost.peak_bytes > PEAK_BYTES for cost in costs.values())


if __name__ == "__main__":
    sys.exit(main())
