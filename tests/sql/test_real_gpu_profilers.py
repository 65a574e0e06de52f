"""Real captures of Nsight Systems, nsys-jax and rocprofv3, against figures from their raw tables."""

import gzip
import io
import sqlite3
import statistics
import zipfile
from contextlib import closing

import polars as pl
import pytest

import opledger
from support import corpus, laws

JAX, PAX, TRAIN = "nsight-jax-rtx4070", "nsys-jax-pax-a100", "nsight-train-a100"
# For each device: kernels, and in ms their sum, the busy time without fills, and collectives.
DEVICES = {
    "nsight-fsdp-before": [(1993, 270.876, 273.708, 17.173), (2017, 264.325, 267.172, 8.229)],
    "nsight-fsdp-after": [(1793, 237.473, 240.012, 9.989), (1794, 251.362, 253.910, 23.753)],
    JAX: [(94, 50.479, 50.543, 0)],
    TRAIN: [(33282, 1566.626, 1637.975, 0)],
    PAX: [(13827, 1647.793, 1624.481, 48.897)],
    "rocprof-train-mi350": [(43915, 4441.741, 4233.112, 4158.757)],
}
TOP_KERNELS = {
    "nsight-fsdp-before": {
        "flash_fwd": 272.317,
        "nvjet_tst_192x192": 38.226,
        "elementwise": 25.996,
    },
    "nsight-fsdp-after": {"flash_fwd": 240.756, "nvjet_tst_192x192": 34.832, "SendRecv": 33.742},
    JAX: {"cutlass::Kernel2": 24.830, "gemm_fusion_dot_6": 15.146, "loop_add_fusion": 6.351},
    TRAIN: {"128x64_tn": 258.762, "128x32_sliced1x4_nn": 174.306, "32x32_sliced1x4_nt": 167.212},
    PAX: {"dot.411": 542.361, "dot.261": 263.769, "dot.545": 37.772},
    "rocprof-train-mi350": {"Generic_1": 4158.757, "bfloat16_copy": 23.588, "tofloat32": 19.145},
}
STEPS = {
    "nsight-fsdp-before": None,
    "nsight-fsdp-after": None,
    JAX: ("Step", 20, 1.788),
    TRAIN: ("forward + backward + optimizer", 4, 182.194),
    PAX: ("pjit__wrapped_step_fn", 5, 138.652),
    "rocprof-train-mi350": ("746 ops", 50, 39.370),
}


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("field") / "ledger.duckdb")
    db.ingest(map(corpus.from_the_field, [*DEVICES, "torch-ddp-a100", "nvidia-maxtext-h100"]))
    return db


def of(db, run, query):
    return db.sql(query.replace("@", "run_id = ?"), [db.run(run).run_id]).rows()


@pytest.mark.parametrize("name", DEVICES)
def test_each_devices_kernels_and_times(field, name):
    events = of(
        field,
        name,
        """SELECT
            count(*) FILTER (NOT regexp_matches(name, '^Mem(cpy|set)')),
            sum(duration_ps) FILTER (NOT regexp_matches(name, '^Mem(cpy|set)')) / 1e9,
            coalesce(sum(duration_ps) FILTER (name LIKE 'Memset%'), 0) / 1e9
        FROM events WHERE @ AND device IS NOT NULL GROUP BY device ORDER BY device""",
    )
    times = of(
        field,
        name,
        "SELECT (span_us - idle_us) / 1e3, (exposed_communication_us + hidden_communication_us) / 1e3"
        " FROM device_time WHERE @ ORDER BY device",
    )
    found = [
        (count, summed, busy - fills, collectives)
        for (count, summed, fills), (busy, collectives) in zip(events, times, strict=True)
    ]
    assert [row[0] for row in found] == [row[0] for row in DEVICES[name]]
    assert found == [pytest.approx(row, rel=1e-3) for row in DEVICES[name]]


@pytest.mark.parametrize("name", DEVICES)
def test_the_top_kernels(field, name):
    query = (
        "SELECT kernel_name, sum(total_time_us) / 1e3, sum(occurrences) FROM kernel_stats WHERE @"
    )
    kernels = of(field, name, f"{query} GROUP BY ALL ORDER BY 2 DESC")
    assert sum(row[2] for row in kernels) == sum(row[0] for row in DEVICES[name])
    for (kernel, time, _), (part, expected) in zip(
        kernels, TOP_KERNELS[name].items(), strict=False
    ):
        assert part in kernel and time == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("name", "expected"), STEPS.items())
def test_the_steps(field, name, expected):
    steps = of(field, name, "SELECT step_name, duration_us / 1e3 FROM steps WHERE @ ORDER BY step")
    if expected is None:
        assert steps == []
    else:
        assert (steps[0][0], len(steps)) == expected[:2]
        assert statistics.median(ms for _, ms in steps[:-1]) == pytest.approx(expected[2], rel=0.02)


def test_the_laws_hold(field):
    assert laws.breaches(field) == []
    assert laws.breaches_of_diff(field, "nsight-fsdp-before", "nsight-fsdp-after") == []


def test_a_capture_that_ends_during_a_kernel_lost_nothing(field):
    assert of(field, "nsight-fsdp-before", "SELECT code FROM run_warnings WHERE @") == []


def test_emit_nvtx_gives_operators_and_collectives(field):
    types = field.ops("nsight-fsdp-before", by="type", side="device", idle=False)["op_type"]
    assert {"aten::addmm", "aten::copy_", "all-to-all"} <= set(types[:6])


def test_the_backward_threads_kernels_are_in_the_main_threads_range(field):
    query = "SELECT DISTINCT scope FROM op_stats WHERE @ AND side = 'device' AND phase = 'backward'"
    assert sorted(of(field, TRAIN, query)) == [("backward",), ("warm up",)]


def jax_work(db, run):
    return of(
        db,
        run,
        "SELECT op_name, flops, bytes_accessed FROM op_work "
        "WHERE @ AND op_name LIKE '%heavy_step%' ORDER BY 1",
    )


JAX_WORK = [
    ("jit(heavy_step)/jit(main)/FORCES/dot_general", 2 * 2000**3, 3 * 4 * 2000**2),
    ("jit(heavy_step)/jit(main)/add", 3 * 2000**2, 5 * 4 * 2000**2),
]


def test_xlas_payloads_give_names_scopes_lines_and_work(field):
    assert jax_work(field, JAX) == JAX_WORK
    query = "SELECT scope, user_source FROM op_stats WHERE @ AND op_name LIKE '%FORCES%'"
    ((scope, source),) = of(field, JAX, query)
    assert scope.endswith("FORCES") and source.endswith("dummy_md.py:13")


@pytest.mark.parametrize("lacking", [["jsonText"], ["jsonText", "binaryData"]])
def test_an_export_without_payloads_gives_the_same_work(db, tmp_path, lacking):
    path = tmp_path / "report.sqlite"
    path.write_bytes(
        gzip.decompress((corpus.from_the_field(JAX) / "report.sqlite.gz").read_bytes())
    )
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"UPDATE NVTX_EVENTS SET {', '.join(f'{c} = NULL' for c in lacking)}")
    (run,) = db.ingest(path)
    assert jax_work(db, run) == JAX_WORK


def test_an_archives_hlo_gives_scopes_work_and_the_sizes_of_collectives(field):
    logits = "SELECT flops FROM op_work WHERE @ AND op_name LIKE '%logits_ffn%dot_general'"
    assert min(of(field, PAX, logits))[0] > 1e11
    assert of(field, PAX, "SELECT 1 FROM op_stats WHERE @ AND scope LIKE '%x_layers_1/%'")
    sizes = of(
        field,
        PAX,
        "SELECT collective, bool_and(coalesce(bytes, 0) > 0), max(group_size) FROM collective_stats "
        "WHERE @ AND program LIKE '%step_fn' GROUP BY ALL ORDER BY 1",
    )
    assert sizes == [(each, True, 4) for each in ("all-gather", "all-reduce", "reduce-scatter")]


def test_autotuning_and_compilation_before_the_loop_cost_its_steps_nothing(field):
    assert not any("autotuning" in name for name in field.ops(PAX, per_step=True)["op_name"])
    assert ("recompilation",) not in of(field, PAX, "SELECT code FROM findings WHERE @")


def repacked(tmp_path, change):
    """Pax's archive with another table of ranges, and without the names of its threads."""
    path, table = tmp_path / "rank0.zip", "nvtx_gpu_proj_trace/trace.parquet"
    with (
        zipfile.ZipFile(corpus.from_the_field(PAX) / "rank0.zip") as source,
        zipfile.ZipFile(path, "w") as copy,
    ):
        for name in set(source.namelist()) - {table, "thread-metadata.parquet"}:
            copy.writestr(name, source.read(name))
        change(pl.read_parquet(source.read(table))).write_parquet(changed := io.BytesIO())
        copy.writestr(f"{table}/0a1b", changed.getvalue())
    return path


def test_an_archive_with_the_newer_columns(db, tmp_path):
    def newer(trace):
        return trace.select(
            *("PID", "TID"),
            pl.col("RangeId").alias("Range ID"),
            pl.col("ParentId").alias("Parent ID"),
            Text=pl.col("Name").str.replace(r"^\w+:", ""),
            Start="Projected Start",
            End=pl.col("Projected Start") + pl.col("Projected Duration"),
        )

    (run,) = db.ingest(repacked(tmp_path, newer))
    assert of(db, run, "SELECT sum(occurrences) FROM kernel_stats WHERE @") == [(13827,)]
    assert of(db, run, "SELECT count(*) FROM steps WHERE @") == [(5,)]


def test_threads_that_run_a_program_at_once_have_a_gpu_each(db, tmp_path):
    def twice(trace):
        twin = trace.with_columns(pl.col("RangeId", "ParentId") + 10**7, pl.col("TID") + 1)
        return pl.concat([trace, twin])

    (run,) = db.ingest(repacked(tmp_path, twice))
    ((devices, step_us),) = of(db, run, "SELECT device_count, step_time_us FROM runs WHERE @")
    assert (devices, step_us) == (2, pytest.approx(138_652, rel=0.02))


@pytest.mark.parametrize("other", ["torch-ddp-a100", "nvidia-maxtext-h100"])
def test_a_diff_with_another_profilers_run_lines_up_by_class(field, other):
    query = "SELECT name FROM rollup_diff(?, ?, 'class') WHERE base_us > 0 AND new_us > 0"
    on_both_sides = field.sql(query, [other, TRAIN])["name"]
    assert {"matmul", "elementwise", "reduction", "data_movement"} <= set(on_both_sides)
    assert laws.breaches_of_diff(field, other, TRAIN) == []


@pytest.mark.parametrize("name", [JAX, TRAIN])
def test_an_export_for_perfetto_has_the_same_steps(field, db, tmp_path, name):
    (copy,) = db.ingest(field.export(name, tmp_path / "trace.json"))
    query = "SELECT step_time_us FROM runs WHERE @"
    assert of(db, copy, query) == [pytest.approx(of(field, name, query)[0], rel=1e-3)]
