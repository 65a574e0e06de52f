"""Every op that XProf attributes has XProf's figures, and each difference is accounted for."""

import math
from collections import defaultdict

import pytest

import opledger
from support import corpus, xspace
from support import xprof_oracle as xprof
from support.xprof_oracle import AVERAGES, PERCENTAGES, RATES, TIMES, assert_contains
from support.xspace import (
    DERIVED_LINE_ID,
    Event,
    Line,
    cpu,
    event,
    gpu,
    hlo,
    host,
    instruction,
    kernel_details,
    op,
    thread,
    tpu,
)

OP = ["side", "op_name"]
OP_FIGURES = ["op_type", *TIMES, *AVERAGES]
LAUNCH = ["kernel_name", "grid", "block", "registers_per_thread", "shared_memory_bytes"]
GPU = [*corpus.JAX_GPU, corpus.TENSORFLOW]
JAX = [*corpus.TPU, *corpus.JAX_GPU]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Reads a view's rows for a corpus capture. All the captures share one warehouse."""
    db = opledger.connect(tmp_path_factory.mktemp("corpus") / "ledger.duckdb")
    run_ids = {}

    def rows(name, view="framework_op_stats"):
        if name not in run_ids:
            (run,) = db.ingest(corpus.xplane(name), name=name)
            run_ids[name] = run.run_id
        return db.sql(f"FROM {view} WHERE run_id = ?", [run_ids[name]]).to_dicts()

    return rows


@pytest.fixture
def both(db, capture):
    """Our rows and XProf's for a generated trace."""

    def rows(trace, view="framework_op_stats"):
        folder = capture(trace)
        (run,) = db.ingest(folder)
        ours = db.sql(f"FROM {view} WHERE run_id = ?", [run.run_id]).to_dicts()
        return ours, getattr(xprof, view)(folder)

    return rows


def ops(rows, side="device"):
    return [row for row in rows if row["side"] == side and row["op_type"] != "IDLE"]


def idle(rows, side="device"):
    (row,) = (row for row in rows if row["side"] == side and row["op_type"] == "IDLE")
    return row


def beyond(ours, theirs, side="device"):
    """Our op rows that XProf does not have."""
    known = {row["op_name"] for row in ops(theirs, side)}
    return [row for row in ops(ours, side) if row["op_name"] not in known]


def self_time(rows):
    return math.fsum(row["self_time_us"] for row in rows)


def self_times(rows):
    return {row["op_name"]: row["self_time_us"] for row in rows}


def assert_device_side_reconciles(ours, theirs):
    assert_contains(ours, ops(theirs), key=OP, columns=OP_FIGURES)
    ours_idle_and_dropped = self_time([idle(ours), *beyond(ours, theirs)])
    assert ours_idle_and_dropped == pytest.approx(idle(theirs)["self_time_us"], rel=1e-9)


def stream_time_us(name):
    """The time of all kernels and copies in a capture, read straight from the file."""
    return (
        sum(
            each.duration_ps
            for plane in xspace.read(corpus.xplane(name)).planes
            if plane.name.startswith("/device:GPU")
            for line in plane.lines
            if line.name.startswith("Stream")
            for each in line.events
        )
        / 1e6
    )


# Real captures.


@pytest.mark.parametrize("name", JAX)
@pytest.mark.parametrize("with_idle", [True, False], ids=["idle", "no_idle"])
def test_device_ops_equal_xprofs(real, name, with_idle):
    ours = real(name, "framework_op_stats" if with_idle else "framework_op_stats_no_idle")
    theirs = ops(xprof.framework_op_stats(corpus.xplane(name), idle=with_idle))
    assert theirs
    assert_contains(
        ours, [row | {"kind": "op"} for row in theirs], key=OP, columns=["kind", *OP_FIGURES]
    )


@pytest.mark.parametrize("name", corpus.TPU)
@pytest.mark.parametrize("with_idle", [True, False], ids=["idle", "no_idle"])
def test_tpu_ranks_percentages_and_rates_equal_xprofs(real, name, with_idle):
    ours = real(name, "framework_op_stats" if with_idle else "framework_op_stats_no_idle")
    theirs = xprof.framework_op_stats(corpus.xplane(name), idle=with_idle)
    theirs = [row for row in theirs if row["side"] == "device"]
    assert_contains(ours, theirs, key=OP, columns=["rank", *OP_FIGURES, *PERCENTAGES, *RATES])
    assert beyond(ours, theirs) == []


@pytest.mark.parametrize("name", corpus.JAX_GPU)
def test_gpu_percentages_are_xprofs_fractions_times_100(real, name):
    theirs = ops(xprof.framework_op_stats(corpus.xplane(name)))
    assert_contains(real(name), theirs, key=OP, columns=["device_self_pct", "host_self_pct"])


@pytest.mark.parametrize("name", JAX)
def test_hlo_ops_equal_xprofs(real, name):
    ours, theirs = real(name, "hlo_op_stats"), xprof.hlo_op_stats(corpus.xplane(name))
    key = ["program_id", "hlo_op"]
    assert theirs
    assert_contains(ours, theirs, key=key, columns=["category", *TIMES])
    named = [
        row | {"op_name": row["provenance"].removesuffix(":")}
        for row in theirs
        if row["provenance"]
    ]
    assert_contains(ours, named, key=key, columns=["op_name"])


@pytest.mark.parametrize("name", GPU)
def test_kernels_equal_xprofs(real, name):
    ours, theirs = real(name, "kernel_stats"), xprof.kernel_stats(corpus.xplane(name))
    columns = ["occurrences", "total_time_us", "min_time_us", "max_time_us"]
    assert theirs
    named = [row for row in theirs if row["op_name"]]
    assert_contains(ours, named, key=[*LAUNCH, "op_name"], columns=columns)
    # We name kernels that XProf leaves nameless, which can split one of its rows into several.
    assert_contains(by_launch(ours), by_launch(theirs), key=LAUNCH, columns=columns)
    assert len(by_launch(ours)) == len(by_launch(theirs))


def by_launch(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in LAUNCH)].append(row)
    return [
        {
            **dict(zip(LAUNCH, launch, strict=True)),
            "occurrences": sum(row["occurrences"] for row in group),
            "total_time_us": sum(row["total_time_us"] for row in group),
            "min_time_us": min(row["min_time_us"] for row in group),
            "max_time_us": max(row["max_time_us"] for row in group),
        }
        for launch, group in groups.items()
    ]


@pytest.mark.parametrize("name", corpus.VALID)
def test_our_idle_plus_the_work_xprof_drops_is_its_idle(real, name):
    assert_device_side_reconciles(real(name), xprof.framework_op_stats(corpus.xplane(name)))


@pytest.mark.parametrize("name", GPU)
def test_every_kernel_and_copy_is_in_some_row(real, name):
    assert self_time(ops(real(name))) == pytest.approx(stream_time_us(name), rel=1e-9)


@pytest.mark.parametrize("name", corpus.VALID)
@pytest.mark.parametrize("view", ["framework_op_stats", "framework_op_stats_no_idle"])
def test_rows_are_ranked_as_in_xprof_and_each_side_sums_to_100(real, name, view):
    rows = sorted(real(name, view), key=lambda row: row["rank"])
    order = [(row["side"], -row["self_time_us"], row["op_name"].encode()) for row in rows]
    assert order == sorted(order)
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    for side, other in [("device", "host"), ("host", "device")]:
        of_side = [row for row in rows if row["side"] == side]
        assert sum(row[f"{side}_self_pct"] for row in of_side) == pytest.approx(100)
        assert of_side[-1][f"{side}_cumulative_pct"] == pytest.approx(100)
        assert {row[f"{other}_self_pct"] for row in of_side} == {0}
        assert {row[f"{other}_cumulative_pct"] for row in of_side} == {0}


def test_v100_work_is_named_ops_where_xprof_shows_only_idle(real):
    theirs = xprof.framework_op_stats(corpus.xplane(corpus.TENSORFLOW))
    named = [row for row in ops(real(corpus.TENSORFLOW)) if row["kind"] == "op"]
    assert ops(theirs) == []
    assert self_time(named) > 0.95 * stream_time_us(corpus.TENSORFLOW)
    assert {"Cast", "Mul", "RandomUniform"} <= {row["op_type"] for row in named}
    assert "replica_4/bert_span_labeler/bert_encoder_1/transformer/layer_12/output/add/Cast" in {
        row["op_name"] for row in named
    }


def test_tensorflow_host_ops_equal_xprofs_and_go_past_its_row_limit(real):
    ours = real(corpus.TENSORFLOW)
    theirs = xprof.framework_op_stats(corpus.xplane(corpus.TENSORFLOW))
    on_host = [row for row in theirs if row["side"] == "host"]
    assert len(on_host) == 500
    assert_contains(ours, on_host, key=OP, columns=[*OP_FIGURES, "host_self_pct"])
    cut = beyond(ours, theirs, "host")
    assert max(row["self_time_us"] for row in cut) <= on_host[-1]["self_time_us"]
    assert sum(row["host_self_pct"] for row in cut) == pytest.approx(
        100 - on_host[-1]["host_cumulative_pct"]
    )


@pytest.mark.parametrize("name", JAX)
def test_jax_host_rows_replace_xprofs_accidental_ones(real, name):
    accidental = {"dummy", "(null)", "XlaModule"}
    theirs = xprof.framework_op_stats(corpus.xplane(name))
    ours = self_times(ops(real(name), "host"))
    assert self_times(ops(theirs, "host")).keys() <= accidental
    assert ours
    assert not accidental & ours.keys()


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("tpu-v4-matmul-1", "validation_matrix_multiply"),
        ("amd-jax-conv-legacy", "forward_3d_conv"),
        ("amd-jax-conv-08", "forward_3d_conv"),
    ],
)
def test_jax_host_rows_show_dispatch_per_jitted_function(real, name, function):
    assert any(function in row["op_name"] for row in ops(real(name), "host"))


# XProf's rules, on cases that no real capture has.

OP_STRINGS = [
    "jit(f)/dot_general:",
    "jit(f)/layer_3/add_12:",
    "jit(f)/transpose[permutation=(1, 0)]:",
    "jit(f)/jit(g):",
    "jit(f)/a:b/mul:",
    "jit(f)/reduce:reduce_sum[axes=(0,)]",
    "model/dense/MatMul:MatMul",
    "model/_Send:_Send",
    "has space/Relu:Relu",
    "Iterator::Batch::Map",
    "MemcpyHToD",
    "memcpydtoh_async",
    "MemcpyH2D",
    "no_colon",
    "jit(f)/größe/exp:",
]


def test_op_strings_split_into_xprofs_names_and_types(both):
    trace = tpu(
        *(
            op(f"tanh.{n}", 100 * n, 101 * n + 1, metadata={"tf_op": text})
            for n, text in enumerate(OP_STRINGS)
        )
    )
    ours, theirs = both(trace)
    assert len(theirs) == len(OP_STRINGS) + 1
    assert_contains(ours, theirs, key=OP, columns=OP_FIGURES)


def test_instructions_of_one_op_add_their_times_but_not_their_occurrences(both):
    name = "jit(f)/dot_general"
    ours, theirs = both(
        gpu(
            op("dot.1", 0, 10, op_name=name, kernel="split_k"),
            op("dot.1", 10, 15, op_name=name, kernel="reduce"),
            op("dot.1", 20, 40, op_name=name, program="jit_g", program_id=2),
        )
        + gpu(op("dot.1", 0, 10, op_name=name), device=1)
    )
    assert [(row["occurrences"], row["total_time_us"]) for row in ops(theirs)] == [(3, 45)]
    assert_contains(ours, theirs, key=OP, columns=OP_FIGURES)


def test_gpu_categories_equal_xprofs(both):
    instructions = [
        op("fusion.1", 0, 1),
        op("fusion.2", 1, 3, fusion_kind="kInput"),
        op("fusion.3", 3, 6, fusion_kind="kCustom"),
        op("fusion.4", 6, 10, fusion_kind="kOutput"),
        op("custom-call.1", 10, 15, custom_call_target="my_kernel"),
        *(
            op(opcode, 20 + n, 21 + n)
            for n, opcode in enumerate(["copy", "reshape", "add", "convert", "tanh", "dot"])
        ),
    ]
    members = [instruction(f"negate.{n}", inside=f"fusion.{n}") for n in range(1, 5)]
    ours, theirs = both(gpu(*instructions) + hlo(*members), "hlo_op_stats")
    assert len(theirs) == len(instructions)
    assert_contains(ours, theirs, key=["program_id", "hlo_op"], columns=["category", *TIMES])


def test_a_gpu_event_is_attributed_by_the_last_segment_of_its_hlo_op(both):
    ours, theirs = both(gpu(op("tanh.1", 0, 10, op_name="jit(f)/tanh", hlo_op="while.2::tanh.1")))
    assert self_times(ops(theirs)) == {"jit(f)/tanh": 10}
    assert_device_side_reconciles(ours, theirs)


def test_tensorflow_kernels_are_attributed_by_tf_op(both):
    ours, theirs = both(
        gpu(
            event("sgemm", 0, 10, tf_op="dense/MatMul:MatMul"),
            event("sgemm", 10, 25, tf_op="dense/MatMul:MatMul"),
            event("splitk", 30, 35, tf_op="dense/MatMul:MatMul"),
            event("relu", 40, 42, tf_op="dense/Relu:Relu"),
        )
    )
    assert self_times(ops(theirs)) == {"dense/MatMul": 30, "dense/Relu": 2}
    assert_contains(ours, theirs, key=OP, columns=OP_FIGURES)


def test_derived_lines_are_not_counted_again(both):
    again = event("dense/MatMul:MatMul", 0, 500, tf_op="dense/MatMul:MatMul")
    ours, theirs = both(
        gpu(
            op("dot", 0, 10),
            op("tanh", 20, 30),
            Line("TensorFlow Ops", [again], id=DERIVED_LINE_ID + 3 - 2**32),
        )
    )
    assert self_times(theirs) == {"dot": 10, "tanh": 10, "IDLE": 10}
    assert self_times(ours) == self_times(theirs)


def test_an_aggregate_tpu_event_counts_all_its_occurrences(both):
    trace = tpu(op("dot", 0, 90, device_offset_ps=None, device_duration_ps=None))
    trace.planes[0].lines[0].events[0].occurrences = 3
    ours, theirs = both(trace)
    assert [(row["occurrences"], row["total_time_us"]) for row in ops(theirs)] == [(3, 90)]
    assert_contains(ours, theirs, key=OP, columns=OP_FIGURES)


def test_an_idle_device_has_an_idle_row(both):
    ours, theirs = both(tpu())
    assert self_times(ours) == self_times(theirs) == {"IDLE": 0}


# The deliberate differences.


def test_a_kernel_with_no_name_is_unattributed_not_idle(both):
    nameless = event("mystery_kernel", 20, 50, kernel_details=kernel_details())
    ours, theirs = both(gpu(op("dot", 0, 10), nameless, op("tanh", 90, 100)))
    assert self_times(theirs) == {"dot": 10, "tanh": 10, "IDLE": 80}
    assert [(row["kind"], row["self_time_us"]) for row in beyond(ours, theirs)] == [
        ("unattributed", 30)
    ]
    assert_device_side_reconciles(ours, theirs)


def test_without_hlo_kernels_take_their_name_stat(both):
    kernel = op("fusion.1", 0, 10)
    kernel.stats["name"] = "jit(f)/mlp/tanh"
    ours, theirs = both(gpu(kernel).but(instructions=[]))
    assert ops(theirs) == []
    assert [(row["kind"], row["op_name"], row["op_type"]) for row in ops(ours)] == [
        ("op", "jit(f)/mlp/tanh", "tanh")
    ]
    assert_device_side_reconciles(ours, theirs)


def test_old_tensorflow_kernels_take_their_level_0_stat(both):
    ours, theirs = both(gpu(Event("sgemm", 0, 10, {"level 0": "dense/MatMul:MatMul"})))
    assert ops(theirs) == []
    assert [(row["kind"], row["op_name"], row["op_type"]) for row in ops(ours)] == [
        ("op", "dense/MatMul", "MatMul")
    ]
    assert_device_side_reconciles(ours, theirs)


@pytest.mark.parametrize("missing", [{"symbol_id": 0}, {"symbol_id": None}, {"program_id": None}])
def test_a_tpu_op_that_xprof_discards_gets_a_row(both, missing):
    ours, theirs = both(
        tpu(op("while", 0, 100), op("dot", 10, 40, metadata=missing), op("tanh", 120, 130))
    )
    assert self_times(theirs) == {"while": 70, "tanh": 10, "IDLE": 50}
    assert self_times(ours) == {"while": 70, "dot": 30, "tanh": 10, "IDLE": 20}
    assert_device_side_reconciles(ours, theirs)


def test_dropped_work_that_overlaps_other_streams_can_exceed_xprofs_idle(both):
    copy = Line("Stream #9(MemcpyH2D)", [event("MemcpyH2D", 0, 100)])
    ours, theirs = both(gpu(op("dot", 0, 60), copy))
    assert self_times(theirs) == {"dot": 60, "IDLE": 40}
    assert self_time(beyond(ours, theirs)) == 100
    assert idle(ours)["self_time_us"] == 0


def test_cpu_ops_are_device_rows_where_xprof_has_none(both):
    ours, theirs = both(cpu(op("dot", 0, 60), op("tanh", 70, 100)))
    assert [row["op_name"] for row in theirs] == ["IDLE"]
    assert self_times(ops(ours)) == {"dot": 60, "tanh": 30}
    assert idle(ours)["self_time_us"] == 10
    assert ops(ours, "host") == []


def test_host_ops_that_xprofs_stack_loses_are_kept(both):
    intact = thread("intact", event("a:Outer", 0, 100), event("b:Inner", 10, 40))
    same_end = thread("same end", event("c:Outer", 0, 100), event("d:Inner", 60, 100))
    crossing = thread("crossing", event("e:First", 0, 60), event("f:Second", 40, 100))
    ours, theirs = both(host(intact, same_end, crossing))
    assert self_times(ops(theirs, "host")) == {"a": 70, "b": 30, "c": 100, "e": 60}
    assert self_times(ops(ours, "host")) == {"a": 70, "b": 30, "c": 60, "d": 40, "e": 60, "f": 60}


def test_there_is_no_row_limit(both):
    ours, theirs = both(tpu(*(op(f"tanh.{n}", 1000 * n, 1001 * n + 1) for n in range(600))))
    assert (len(theirs), len(ours)) == (500, 601)
    assert_contains(ours, theirs, key=OP, columns=["rank", *OP_FIGURES, *PERCENTAGES])


def test_kernel_rows_merge_hosts_where_xprof_repeats_them(both):
    ours, theirs = both([gpu(op("dot", 0, 10)), gpu(op("dot", 0, 30))], "kernel_stats")
    assert (len(theirs), len(ours)) == (2, 1)
    columns = ["occurrences", "total_time_us", "min_time_us", "max_time_us"]
    assert_contains(ours, by_launch(theirs), key=LAUNCH, columns=columns)


def test_a_kernels_average_is_not_floored_to_nanoseconds(both):
    (ours,), (theirs,) = both(gpu(op("dot", 0, 1), op("dot", 2, 3.001)), "kernel_stats")
    assert theirs["avg_time_us"] == 1
    assert ours["avg_time_us"] == pytest.approx(1.0005, rel=1e-9)
