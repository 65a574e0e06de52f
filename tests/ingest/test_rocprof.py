"""One generated loop, as rocprofv3's database and as its JSON."""

import json
import sqlite3
from contextlib import closing

import pytest

from opledger import CaptureError
from support import laws

BOOT_NS, PID = 40 * 86_400 * 10**9, 5
GEMM, GENERIC = "Cijk_Ailk_Bljk_BBS_BH_MT64x64x64", "ncclDevKernel_Generic_1"
SECRET = "TOKEN=hunter2"


def records():
    """Each is a kind, a name, its start and end, and a correlation id."""
    for step in range(4):
        at, link = BOOT_NS + 1_000_000 * step, 10 * step
        yield "range", f"step {step}", at, at + 900_000, link + 1
        yield "call", "hipMemcpyAsync", at + 1_000, at + 2_000, link + 2
        yield "copy", "", at + 5_000, at + 55_000, link + 2
        yield "range", "mlp", at + 3_000, at + 6_000, link + 3
        yield "call", "hipLaunchKernel", at + 4_000, at + 5_000, link + 4
        yield "kernel", f"{GEMM}.kd", at + 60_000, at + 460_000, link + 4
        yield "rccl", "ncclAllReduce", at + 7_000, at + 10_000, link + 5
        yield "call", "hipLaunchKernel", at + 8_000, at + 9_000, link + 6
        yield "kernel", GENERIC, at + 470_000, at + 570_000, link + 6


def of_kind(*kinds):
    return [each for each in records() if each[0] in kinds]


def write_database(path):
    categories = {
        "call": "HIP_RUNTIME_API_EXT",
        "range": "MARKER_CORE_RANGE_API",
        "rccl": "RCCL_API",
    }
    sizes = "grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z"
    views = {
        "rocpd_kernel_dispatch": ("id", []),
        "rocpd_info_node": ("hostname", [("node0",)]),
        "rocpd_info_process": ("command, environment", [(SECRET, SECRET)]),
        "rocpd_info_agent": (
            "type, type_index, product_name, name, extdata",
            [("CPU", 1, "EPYC", "", "{}"), ("GPU", 1, "AMD Instinct MI300X", "gfx942", "{}")],
        ),
        "kernels": (
            f"name, start, end, stack_id, pid, agent_type_index, stream_id, queue_id, {sizes}",
            [(*each[1:], PID, 1, 3, 1, 1024, 1, 1, 256, 1, 1) for each in of_kind("kernel")],
        ),
        "memory_copies": (
            "start, end, stack_id, pid, stream_id, size, src_agent_type, src_agent_type_index, "
            "dst_agent_type, dst_agent_type_index",
            [(*each[2:], PID, 3, 4096, "CPU", 0, "GPU", 1) for each in of_kind("copy")],
        ),
        "regions": (
            "category, name, extdata, start, end, stack_id, pid, tid",
            [
                (categories[kind], *_named(kind, name), *rest, PID, PID)
                for kind, name, *rest in of_kind(*categories)
            ],
        ),
    }
    with closing(sqlite3.connect(path)) as connection, connection:
        for view, (columns, rows) in views.items():
            marks = ", ".join("?" * (columns.count(",") + 1))
            connection.execute(f"CREATE TABLE {view}_0a1b ({columns})")
            connection.executemany(f"INSERT INTO {view}_0a1b VALUES ({marks})", rows)
            connection.execute(f"CREATE VIEW {view} AS SELECT * FROM {view}_0a1b")
    return path


def _named(kind, name):
    return ("roctxThreadRangeA", json.dumps({"message": name})) if kind == "range" else (name, "{}")


def write_json(path):
    calls, kernels = ["hipMemcpyAsync", "hipLaunchKernel"], [f"{GEMM}.kd", GENERIC]
    gpu = {"handle": 9}

    def listed(kind, more):
        return [
            {"start_timestamp": start, "end_timestamp": end, "correlation_id": {"internal": link}}
            | {"thread_id": PID, "stream_id": {"handle": 3}, **more(name)}
            for _, name, start, end, link in of_kind(kind)[::-1]
        ]

    def dispatch(name):
        sizes = {
            "grid_size": {"x": 1024, "y": 1, "z": 1},
            "workgroup_size": {"x": 256, "y": 1, "z": 1},
        }
        place = {"agent_id": gpu, "queue_id": {"handle": 1}, "group_segment_size": 0}
        return {"dispatch_info": {"kernel_id": kernels.index(name), **place, **sizes}}

    copy = {"bytes": 4096, "src_agent_id": {"handle": 8}, "dst_agent_id": gpu}
    process = {
        "buffer_records": {
            "kernel_dispatch": listed("kernel", dispatch),
            "memory_copy": listed("copy", lambda _: copy),
            "hip_api": listed("call", lambda name: {"kind": 0, "operation": calls.index(name)}),
            "marker_api": listed("range", lambda _: {"kind": 1, "operation": 0}),
            "rccl_api": listed("rccl", lambda _: {"kind": 2, "operation": 0}),
        },
        "metadata": {"node": {"hostname": "node0"}, "pid": PID, "command": [SECRET]},
        "agents": [
            {"id": {"handle": 8}, "type": 1},
            {"id": gpu, "type": 2, "gpu_index": 1, "product_name": "AMD Instinct MI300X"},
        ],
        "kernel_symbols": [
            {"kernel_id": n, "formatted_kernel_name": name} for n, name in enumerate(kernels)
        ],
        "strings": {
            "buffer_records": [
                {"kind": "HIP_RUNTIME_API_EXT", "operations": calls},
                {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]},
                {"kind": "RCCL_API", "operations": ["ncclAllReduce"]},
            ],
            "marker_api": [{"key": each[4], "value": each[1]} for each in of_kind("range")],
        },
    }
    path.write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))
    return path


def write_json_with_floats(path):
    path.write_text(json.dumps(json.loads(write_json(path).read_text(), parse_int=float), indent=1))
    return path


@pytest.mark.parametrize("write", [write_database, write_json, write_json_with_floats])
def test_kernels_copies_calls_and_ranges(db, tmp_path, write):
    db.ingest(write(tmp_path / "5_results"))
    runs = db.sql("SELECT device_kind, step_name, step_time_us, step_busy_us FROM runs")
    assert runs.rows() == [("AMD Instinct MI300X", "step", 1000, 550)]
    assert db.sql("SELECT host, device FROM device_time").rows() == [("node0", "GPU:1")]
    ops = db.sql("SELECT op_name, op_class FROM op_work")
    assert dict(ops.rows()) == {
        f"mlp/{GEMM}": "matmul",
        "all-reduce": "communication",
        "Memcpy HtoD": "transfer",
    }
    assert db.sql("SELECT DISTINCT grid, block FROM kernel_stats").rows() == [("4,1,1", "256,1,1")]
    assert laws.breaches(db) == []
    tables = db.sql("SELECT table_name FROM duckdb_tables()")["table_name"]
    assert not any("hunter2" in str(db.sql(f"FROM {table}").rows()) for table in tables)


def test_a_database_and_the_json_beside_it_are_one_run(db, tmp_path):
    (folder := tmp_path / "node0").mkdir()
    write_database(folder / "5_results.db"), write_json(folder / "5_results.json")
    assert len(db.ingest(folder)) == 1
    assert db.sql("SELECT sum(occurrences) FROM kernel_stats").item() == 8


@pytest.mark.parametrize("select", ["n AS hostname FROM up", "max(n) AS hostname FROM up"])
def test_a_view_that_never_ends_is_stopped(db, tmp_path, select):
    path = write_database(tmp_path / "5_results.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "DROP VIEW rocpd_info_node; CREATE VIEW rocpd_info_node AS "
            f"WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT {select}"
        )
    with pytest.raises(CaptureError, match=r"5_results\.db has a view that takes far more work"):
        db.ingest(path)


def test_cut_json_and_a_record_without_its_times_are_refused(db, tmp_path):
    whole = (path := write_json(tmp_path / "5_results.json")).read_text()
    path.write_text(whole[: len(whole) // 2])
    with pytest.raises(CaptureError, match=r"5_results\.json is truncated"):
        db.ingest(path)
    path.write_text(whole.replace("end_timestamp", "end", 1))
    with pytest.raises(CaptureError, match=r"5_results\.json is damaged.*end_timestamp"):
        db.ingest(path)
