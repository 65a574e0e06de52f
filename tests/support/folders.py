"""Captures whose every event can be traced back to them, and the forms that people save them in."""

import bz2
import gzip
import json
import lzma
import zlib
from collections import Counter

import pyarrow

from support import kineto
from support.xspace import START_NS, event, gpu, host, op, tpu

PACKERS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
}


def save(path, content):
    """Packed as its name says. `content` is bytes, or what JSON can hold."""
    path.parent.mkdir(parents=True, exist_ok=True)
    plain = content if isinstance(content, bytes) else json.dumps(content).encode()
    path.write_bytes(PACKERS.get(path.suffix, bytes)(plain))
    return path


def torch_trace(tag, at_s=0.0, rank=None, world_size=None, length_s=0.001):
    """Its first and last events are named `capture TAG`."""
    first, last = 1e6 * at_s, 1e6 * (at_s + length_s)
    marks = [kineto.annotation(f"capture {tag}", start, 1) for start in (first, last)]
    header = {"schemaVersion": 1, "deviceProperties": [kineto.H100]}
    if rank is not None:
        header["distributedInfo"] = {"rank": rank, "world_size": world_size}
    events, numbers = marks + kineto.training(first=first + 2), {}
    for args in (each["args"] for each in events if "correlation" in each["args"]):
        args["correlation"] = numbers.setdefault(args["correlation"], len(numbers) + 1)
    return header | {"traceEvents": events}


def merged(*traces):
    """As SGLang does it: one list of events, each with its rank before its pid."""
    events = [
        each | {"pid": f"[TP{rank:02}] {each['pid']}"}
        for rank, trace in enumerate(traces)
        for each in trace["traceEvents"]
    ]
    return {"traceEvents": events} | {k: v for k, v in traces[0].items() if k != "traceEvents"}


def xla_trace(tag, at_s=0, hostname="node", device=tpu):
    """As `torch_trace`. Like a real one's, its durations are its own."""
    jitter = zlib.crc32(f"{tag} {at_s}".encode()) % 10**6 / 1e6
    marks = [event(f"capture {tag}", start, start + 1 + jitter + start / 1e4) for start in (0, 900)]
    trace = host(*marks) + device(op("dot", 10, 500 + jitter))
    return trace.but(hostname=hostname, start_ns=START_NS + int(at_s * 1e9))


def xplane(*arguments, **options):
    return xla_trace(*arguments, **options).message().SerializeToString()


def xla_json(*arguments, **options):
    """What the profiler writes beside that xplane."""
    records = []
    for pid, plane in enumerate(xla_trace(*arguments, **options).planes):
        records.append(
            {"ph": "M", "pid": pid, "name": "process_name", "args": {"name": plane.name}}
        )
        for tid, line in enumerate(plane.lines):
            place = {"pid": pid, "tid": tid}
            records.append({"ph": "M", **place, "name": "thread_name", "args": {"name": line.name}})
            records += [
                {"ph": "X", **place, "name": e.name, "ts": e.start, "dur": e.end - e.start}
                for e in line.events
            ]
    return {"traceEvents": records}


def gpu_xplane(tag, **options):
    return xplane(tag, device=gpu, **options)


def captures_by_run(db):
    """For each run's id, how often it holds each tagged capture."""
    query = (
        "SELECT run_id, name[9:], count(*) / 2 FROM events WHERE name LIKE 'capture %' GROUP BY ALL"
    )
    found = {}
    for run_id, tag, times in db.sql(query).rows():
        found.setdefault(run_id, Counter())[tag] = times
    return found


def runs(db):
    """Each run as its captures' tags, a capture that is counted twice being there twice."""
    found = captures_by_run(db).values()
    return sorted(
        " ".join(tag for tag in sorted(each) for _ in range(int(each[tag]))) for each in found
    )
