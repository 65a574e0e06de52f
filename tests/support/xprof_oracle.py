"""XProf's own answers for a capture, under the names and units of opledger's views."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

VERSION = "2.24.4"


TIMES = ["occurrences", "total_time_us", "self_time_us"]
AVERAGES = ["avg_time_us", "avg_self_time_us"]
RATES = ["flop_rate_gflops", "model_flop_rate_gflops", "memory_bw_gibs", "operational_intensity"]
PERCENTAGES = ["device_self_pct", "device_cumulative_pct", "host_self_pct", "host_cumulative_pct"]


def framework_op_stats(capture, *, idle=True):
    return [
        {
            "rank": row["rank"],
            "side": row["host_or_device"].lower(),
            "op_type": row["type"],
            "op_name": row["operation"],
            "occurrences": row["occurrences"],
            "total_time_us": row["total_time"],
            "avg_time_us": row["avg_time"],
            "self_time_us": row["total_self_time"],
            "avg_self_time_us": row["avg_self_time"],
            "device_self_pct": 100 * row["device_total_self_time_percent"],
            "device_cumulative_pct": 100 * row["device_cumulative_total_self_time_percent"],
            "host_self_pct": 100 * row["host_total_self_time_percent"],
            "host_cumulative_pct": 100 * row["Host_cumulative_total_self_time_percent"],
            "flop_rate_gflops": row["measured_flop_rate"],
            "model_flop_rate_gflops": row["model_flop_rate"],
            "memory_bw_gibs": row["measured_memory_bw"],
            "operational_intensity": row["operational_intensity"],
        }
        for row in tables(capture, "framework_op_stats")[0 if idle else 1]
    ]


def hlo_op_stats(capture):
    return [
        {
            "program_id": int(row["program_id"]),
            "hlo_op": row["hlo_op_name"],
            "category": row["category"],
            "provenance": row["tf_op_name"],
            "occurrences": row["occurrences"],
            "total_time_us": row["total_time"],
            "self_time_us": row["total_self_time"],
        }
        for row in tables(capture, "hlo_stats")[0]
    ]


def kernel_stats(capture):
    return [
        {
            "kernel_name": row["kernel_name"],
            "grid": row["grid_dim"],
            "block": row["block_dim"],
            "registers_per_thread": int(row["registers_per_thread"]),
            "shared_memory_bytes": int(row["shmem_bytes"]),
            "op_name": row["op_name"],
            "occurrences": row["occurrences"],
            "total_time_us": row["total_duration_us"],
            "avg_time_us": row["avg_duration_us"],
            "min_time_us": row["min_duration_us"],
            "max_time_us": row["max_duration_us"],
        }
        for row in tables(capture, "kernel_stats")[0]
    ]


def memory_peaks(capture):
    """Each allocator's peak and capacity, in bytes."""
    peaks = {}
    for name, profile in _run(capture, "memory_profile")["memoryProfilePerAllocator"].items():
        summary = profile["profileSummary"]
        peaks[name] = [int(summary["peakStats"]["peakBytesInUse"]), int(summary["memoryCapacity"])]
    return peaks


def assert_contains(ours, theirs, *, key, columns):
    """Each of XProf's rows is one of ours, with the same figures to nine digits.

    XProf writes 0 for a rate it does not know, where we have NULL.
    """
    by_key = {}
    for row in ours:
        by_key.setdefault(tuple(row[name] for name in key), []).append(row)
    for expected in theirs:
        identity = tuple(expected[name] for name in key)
        found = by_key.get(identity, [])
        assert len(found) == 1, f"{len(found)} rows for {identity}"
        for name in columns:
            actual, wanted = found[0][name], expected[name]
            if name in RATES and actual is None:
                actual = 0
            if not isinstance(wanted, str):
                wanted = pytest.approx(wanted, rel=1e-9)
            assert actual == wanted, f"{name} of {identity} is {actual!r}; XProf has {wanted!r}"


def tables(capture, tool):
    """Runs a tool on a file or a folder of hosts. Each table is a list of dicts by column id."""
    tables = _run(capture, tool)
    return [_rows(table) for table in (tables if isinstance(tables, list) else [tables])]


def _run(capture, tool):
    from xprof.convert import raw_to_tool_data

    assert version("xprof") == VERSION, f"the tests compare with XProf {VERSION}"
    capture = Path(capture)
    files = sorted(capture.glob("*.xplane.pb")) if capture.is_dir() else [capture]
    # XProf caches results beside its input, so it only ever sees a copy.
    with tempfile.TemporaryDirectory() as scratch:
        copies = [str(shutil.copyfile(file, Path(scratch) / file.name)) for file in files]
        data, _ = raw_to_tool_data.xspace_to_tool_data(copies, tool, {})
    assert data, f"XProf gave no {tool} for {capture}"
    return json.loads(data)


def _rows(table):
    columns = [column["id"] for column in table["cols"]]
    return [
        {name: cell and cell.get("v") for name, cell in zip(columns, row["c"], strict=False)}
        for row in table.get("rows", [])
    ]
