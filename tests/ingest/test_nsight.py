"""Generated exports of Nsight Systems."""

import gzip
import os
import sqlite3
import sys
import tarfile
from contextlib import closing

import pytest

from opledger import CaptureError
from support import laws
from support.nsight import SECRET, Export, global_id

GEMM, ADD = "ampere_sgemm_128x64_nn", "void at::native::vectorized_elementwise_kernel<(int)4>()"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm *)"
REPORT = b"NVIDIA Tegra Profiler Report 2025"


def loop(export, label="step {}", steps=4, start=100, last=ADD):
    for step in range(steps):
        at = start + 1000 * step
        export.range(label.format(step), at, 900)
        export.kernel(GEMM, at + 10, 500)
        export.kernel(last, at + 520, 100)
    return export


def steps(db):
    return db.sql("SELECT step_name, step_time_us, step_busy_us FROM runs").rows()


def device_ops(db):
    query = "SELECT op_name, occurrences FROM op_stats WHERE side = 'device' AND kind <> 'idle'"
    return dict(db.sql(query).rows())


def warnings(db):
    return dict(db.sql("SELECT code, message FROM run_warnings").rows())


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("step {}", "step"),
        ("pass {}", "pass"),
        ("execute_context_1(512)_generation_{}(8)", "vLLM iteration"),
        ("ExecutionContext::enqueue", "TensorRT inference"),
    ],
)
def test_ranges_mark_steps(db, tmp_path, label, name):
    db.ingest(loop(Export(), label).write(tmp_path / "report.sqlite"))
    assert steps(db) == [(name, 1000, 600)]
    assert laws.breaches(db) == []


def test_numbered_layers_keep_their_numbers(db, tmp_path):
    db.ingest(loop(Export(), "layer {}").write(tmp_path / "report.sqlite"))
    assert f"layer 3/{GEMM}" in device_ops(db)


def test_a_range_that_says_warm_up_holds_no_steps(db, tmp_path):
    export = loop(loop(Export(), "turn", steps=9), "turn", start=9100)
    export.range("Warmup", 50, 9000)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert db.sql("SELECT count(*) FROM steps").item() == 4


def test_each_process_has_its_own_launches_and_its_own_numbers_for_gpus(db, tmp_path):
    export = Export()
    export.rows["TARGET_INFO_GPU"].append((1, "NVIDIA H100 80GB HBM3", 132, 9, 0))
    for export.pid, gpu in ((7, 1), (8, 0)):
        export.rows["TARGET_INFO_CUDA_DEVICE"].append((export.pid, 0, gpu))
        export.range(f"of {'ab'[gpu]}", 0.5, 100)
        export.kernel(GEMM, 10, 50)
    export.pid = 9  # a data loader
    export.range("loading", 1, 10)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert device_ops(db) == {f"of a/{GEMM}": 1, f"of b/{GEMM}": 1}
    devices = db.sql("SELECT host, device FROM device_time ORDER BY host").rows()
    assert devices == [("node0 pid 7", "GPU:1"), ("node0 pid 8", "GPU:0")]


def test_emit_nvtx_gives_operators_their_scopes_and_their_backward_passes(db, tmp_path):
    export = Export()
    export.range("{'Module': 'model.mlp', 'Inputs': [[8, 4]]}", 1, 100)
    export.range("attention, op_id = 1", 2, 90)
    export.range("aten::mm, seq = 5, op_id = 2, sizes = [[2, 3], [3, 4]], input_op_ids = []", 3, 9)
    export.kernel(GEMM, 10, 50)
    export.range("autograd::engine::evaluate_function: MmBackward0, op_id = 3", 200, 40, thread=8)
    export.range("MmBackward0, seq = 5, op_id = 4", 201, 30, thread=8)
    export.range("aten::mm", 202, 20, thread=8)
    export.kernel(GEMM, 210, 50, thread=8)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    name = "model.mlp/attention/aten::mm"
    assert device_ops(db) == {name: 1, f"{name} [backward]": 1}


@pytest.mark.parametrize(("at", "name"), [(110, f"loss/{GEMM} [backward]"), (11, GEMM)])
def test_a_second_thread_is_in_the_firsts_ranges_only_if_they_take_turns(db, tmp_path, at, name):
    export = Export()
    export.range("loss", 1, 200)
    export.kernel(ADD, 10, 1)
    export.kernel(GEMM, at, 50, thread=8)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert name in device_ops(db)


def test_a_whole_graph_is_busy_time(db, tmp_path):
    export = Export()
    for step in range(5):
        export.graph(100 + 1000 * step, 800)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert steps(db) == [("1 op", 1000, 800)]
    assert list(warnings(db)) == ["whole_graphs"]
    assert db.sql("FROM kernel_stats").is_empty()


def test_a_graph_that_computes_gradients_is_a_step_and_no_layer(db, tmp_path):
    export = Export()
    for step in range(36):
        at = 100 + 1000 * step
        if step % 12 == 0:
            export.kernel("refresh_grid", at - 50, 20)
        export.kernel("sample", at, 50)
        link = export.call(at + 60, "cudaGraphLaunch_v10000")
        for node, name in enumerate([GEMM, "mlp_backward", "adam"], 1):
            export.kernel(name, at + 200 * node, 150, link=link, node=2 << 32 | node)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert db.sql("SELECT period_us FROM runs").item() == 1000


def test_copies_have_their_direction_and_size(db, tmp_path):
    export = Export()
    export.upload(10, 100, 4096)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    query = "SELECT op_name, op_class, bytes_accessed FROM op_work"
    assert db.sql(query).rows() == [("Memcpy HtoD (Pageable -> Device)", "transfer", 4096)]


def test_only_a_count_of_dropped_events_is_a_loss(db, tmp_path):
    export = loop(Export())
    export.rows["DIAGNOSTIC_EVENT"] += [
        ("Not all CUDA events might have been collected.", global_id(7), 2),
        ("Number of incomplete CUPTI events dropped: 3.", global_id(7), 1),
        ("Number of incomplete CUPTI events dropped: 40.", global_id(99), 1),
    ]
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert "dropped 3 event(s) of process 7" in warnings(db)["dropped_events"]


def xla_export(*texts):
    export = Export()
    title = "XlaModule:#prefix=jit(f),hlo_module=jit_f,program_id=3#"
    for text in (title, *texts):
        export.string(text)
    export.range(title, 1, 100)
    export.range("Thunk:#hlo_op=while.1#", 2, 90)
    export.range("Thunk:#name=a[x=1, y=2]/dot_general,hlo_op=gemm.1,unique_hlo_op_id=4#", 3, 9)
    export.kernel(GEMM, 10, 50)
    return export


def test_a_matmul_whose_operands_are_not_stated_has_flops_and_no_bytes(db, tmp_path):
    text = (
        "gemm.1 = bf16[5,8,16]{2,1,0} custom-call(bitcast.1, bitcast.2), "
        'custom_call_target="__cublas$gemm", backend_config={"lhs_contracting_dimensions":["2"],'
        '"lhs_batch_dimensions":["0"],"lhs_stride":"256","rhs_stride":"512"}'
    )
    db.ingest(xla_export(text).write(tmp_path / "report.sqlite"))
    query = "SELECT flops, bytes_accessed, dtype FROM op_work"
    assert db.sql(query).rows() == [(2 * 5 * 8 * 16 * 32, None, None)]


def test_an_instruction_that_two_texts_could_be_has_its_name_and_no_work(db, tmp_path):
    texts = (f"gemm.1 = f32[{size}]{{0}} add(a, b)" for size in (8, 16))
    db.ingest(xla_export(*texts).write(tmp_path / "report.sqlite"))
    assert db.sql("SELECT op_name, flops FROM op_work").rows() == [
        ("jit(f)/a[x=1, y=2]/dot_general", None)
    ]


def test_no_environment_is_stored_and_nothing_is_written_beside_the_file(db, db_path, tmp_path):
    path = xla_export(f"{SECRET} = f32[] add(a, b)").write(tmp_path / "logs/report.sqlite")
    before = path.read_bytes()
    db.ingest(path)
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
    tables = db.sql("SELECT table_name FROM duckdb_tables()")["table_name"]
    stored = "".join(str(db.sql(f"FROM {table}").rows()) for table in tables)
    assert GEMM in stored and "hunter2" not in stored


@pytest.mark.parametrize("shift_s", [0, 1_760_000_000])
def test_a_shift_of_all_times_leaves_the_date(db, tmp_path, shift_s):
    export = loop(Export(), start=100 + shift_s * 10**6)
    export.rows["META_DATA_EXPORT"].append(("EXPORT_CONFIG_TIME_SHIFT", str(shift_s * 10**9)))
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert db.sql("SELECT round(epoch(started_at)) FROM runs").item() == 1_760_000_000
    assert steps(db) == [("step", 1000, 600)]


def test_packing_changes_nothing(db, tmp_path):
    path = loop(Export()).write(tmp_path / "report.sqlite")
    (tmp_path / "download").write_bytes(gzip.compress(path.read_bytes()))
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.add(path, "report.sqlite")
    runs = [db.ingest(tmp_path / name)[0] for name in ("download", "report.sqlite", "all.tar")]
    assert [run.status for run in runs] == ["added", "known", "known"]


@pytest.mark.parametrize(
    ("last", "after_s", "runs"), [(ALL_REDUCE, 0, 1), (ALL_REDUCE, 600, 2), (ADD, 0, 2)]
)
def test_files_are_one_run_if_they_communicate_at_the_same_time(db, tmp_path, last, after_s, runs):
    loop(Export("node0"), last=last).write(tmp_path / "logs/a.sqlite")
    loop(Export("node1", after_s), last=last).write(tmp_path / "logs/b.sqlite")
    assert len(db.ingest(tmp_path / "logs")) == runs


def test_a_capture_without_kernels_says_so_and_an_empty_one_is_refused(db, tmp_path):
    export = Export()
    with pytest.raises(CaptureError, match=r"empty\.sqlite holds no kernel, call or range"):
        db.ingest(export.write(tmp_path / "empty.sqlite"))
    export.range("forward", 1, 10)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert "--trace=cuda" in warnings(db)["no_device_ops"]


def test_a_cut_database_is_reported_even_in_a_tree(db, tmp_path):
    path = loop(Export()).write(tmp_path / "logs/report.sqlite")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(CaptureError, match=r"report\.sqlite is truncated: the database ends at"):
        db.ingest(path.parent)


def test_a_damaged_schema_is_reported(db, tmp_path):
    path = loop(Export()).write(tmp_path / "report.sqlite")
    path.write_bytes(path.read_bytes().replace(b"TABLE StringIds", b"T\xd8BLE StringIds"))
    with pytest.raises(CaptureError, match=r"report\.sqlite is damaged"):
        db.ingest(path)


@pytest.mark.parametrize("value", ["'soon'", "1.5", "x'00ff'", "'1,2'"])
def test_a_value_of_the_wrong_type_is_damage(db, tmp_path, value):
    path = loop(Export()).write(tmp_path / "report.sqlite")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = {value} WHERE rowid = 2")
    with pytest.raises(CaptureError, match=r"report\.sqlite is damaged"):
        db.ingest(path)


@pytest.fixture
def nsys(tmp_path, monkeypatch):
    """Stands in for nsys, on reports that are an export after their header."""
    program = tmp_path / "bin/nsys"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\n"
        "import pathlib, sys\n"
        "output, report = map(pathlib.Path, sys.argv[-2:])\n"
        f"export = report.read_bytes()[{len(REPORT)}:]\n"
        "output.write_bytes(export) if export else sys.exit('Report was created in a newer version')\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return program


def write_report(tmp_path):
    export = loop(Export()).write(tmp_path / "logs/report.sqlite")
    report = export.with_suffix(".nsys-rep")
    report.write_bytes(REPORT + export.read_bytes())
    return report, export


def test_a_report_is_converted_elsewhere(db, tmp_path, nsys):
    report, export = write_report(tmp_path)
    export.unlink()
    db.ingest(report.parent)
    assert steps(db) == [("step", 1000, 600)]
    assert list(report.parent.iterdir()) == [report]
    report.write_bytes(REPORT)
    with pytest.raises(CaptureError, match="It said: Report was created in a newer version"):
        db.ingest(report)


@pytest.mark.parametrize("has_nsys", [True, False])
def test_a_report_beside_its_export_is_the_same_run(db, tmp_path, nsys, monkeypatch, has_nsys):
    monkeypatch.setenv("PATH", str(nsys.parent if has_nsys else tmp_path))
    report, _ = write_report(tmp_path)
    assert len(db.ingest(report.parent)) == 1
    assert device_ops(db)[GEMM] == 4


def test_without_nsys_the_command_is_given(db, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CaptureError, match="Run `nsys export --type sqlite FILE`"):
        db.ingest(write_report(tmp_path)[0])


@pytest.mark.parametrize("by_node", [False, True])
def test_xlas_graphs_are_in_their_program(db, tmp_path, by_node):
    export = Export()
    for at in range(100, 5000, 1000):
        export.range("XlaModule:#hlo_module=jit_f,program_id=3#", at - 9, 20)
        export.range("Thunk:#hlo_op=command_buffer_1#", at - 8, 10)
        if by_node:
            link = export.call(at - 5, "cuGraphLaunch")
            export.kernel(GEMM, at, 500, link=link, node=2 << 32)
            export.kernel("loop_add_fusion", at + 500, 300, link=link, node=2 << 32 | 1)
        else:
            export.graph(at, 800)
    db.ingest(export.write(tmp_path / "report.sqlite"))
    assert steps(db) == [("jit_f", 1000, 800)]
    assert "cuda_graphs" in warnings(db)
    classes = set(db.sql("SELECT op_class FROM op_work")["op_class"])
    assert classes == ({"matmul", "elementwise"} if by_node else {"other"})
