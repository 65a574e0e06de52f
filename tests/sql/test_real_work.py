"""Work, memory, causes and findings on real captures."""

import pytest

import opledger
from support import corpus, xprof_oracle

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Ingests each capture when it is first asked for."""
    db = opledger.connect(tmp_path_factory.mktemp("real") / "ledger.duckdb")

    def having(*names):
        for name in names:
            is_case = name not in corpus.VALID
            db.ingest(corpus.case(name) if is_case else corpus.xplane(name), name=name)
        return db

    return having


def test_the_largest_gemm(stored):
    top = stored("amd-jax-gemm").ops("amd-jax-gemm", by="work").row(0, named=True)
    assert (top["flops"], top["bound_by"]) == (549_755_813_888, "compute")
    assert top["roofline_pct"] == pytest.approx(69, abs=0.5)


def test_a_convolution_of_two_kernels_and_a_bandwidth_that_is_stated_by_half(stored):
    work = stored("amd-jax-conv-08").ops("amd-jax-conv-08", by="work")
    convolution = work.filter(hlo_op="cudnn-conv.1").select("op_class", "executions", "flops")
    assert convolution.rows() == [("convolution", 40, 2 * 16 * 5120 * 4 * 32 * 30 * 52)]
    assert 55 < work["roofline_pct"].max() < 100


def test_a_tpu_matmul_and_its_asynchronous_copy(stored):
    work = stored("tpu-v4-matmul-100").ops("tpu-v4-matmul-100", by="work")
    assert work.select("hlo_op", "op_class", "bound_by", "roofline_pct").rows() == [
        ("fusion", "matmul", "compute", pytest.approx(53.0, abs=0.05)),
        ("copy-done", "data_movement", None, None),
        ("copy-start", "data_movement", None, None),
    ]


def test_offloading_is_the_first_finding(stored):
    first = stored("tpu-v6e-inference").findings("tpu-v6e-inference").row(0, named=True)
    assert (first["code"], round(first["time_pct"])) == ("host_transfer", 96)
    assert "6 of 5.37 GB between host and device" in first["message"]


def test_maxtext(db):
    db.ingest(corpus.from_the_field("nvidia-maxtext-h100"), device_kind="NVIDIA H100")
    query = "SELECT hlo_op FROM hlo_op_stats WHERE opcode = 'custom-call' OR hlo_op LIKE '%gemm%'"
    gemms = db.sql(f"FROM op_work WHERE hlo_op IN ({query})")
    assert gemms.height == db.sql(query).height > 10
    assert (gemms["flops"] > 0).all()
    assert db.ops(by="work", type="matmul")["roofline_pct"].max() < 100
    assert db.runs()["flops_coverage_pct"].item() == 100
    first = db.findings().filter(code="below_roofline").row(0, named=True)
    assert first["op_name"].endswith("token_embedder/scatter-add")
    assert (first["cause"], round(first["time_pct"])) == ("scatter", 41)
    assert first["user_source"].endswith("embeddings.py:84")


@pytest.mark.parametrize("name", corpus.VALID)
def test_each_memorys_peak_and_capacity_are_xprofs(stored, name):
    db = stored(name)
    query = "SELECT memory, peak_bytes, capacity_bytes FROM memory_stats WHERE run_id = ?"
    ours = {
        memory.removeprefix("TPU:").replace(":", "_") + "_bfc" * memory.startswith("GPU:"): sizes
        for memory, *sizes in db.sql(query, [db.run(name).run_id]).rows()
    }
    assert ours == xprof_oracle.memory_peaks(corpus.xplane(name))


@pytest.mark.parametrize(
    ("base", "run", "cause", "changed"),
    [
        ("dp4-base", "dp4-wide", "shape", {"mlp", "opt"}),
        ("dp4-wide", "dp4-upcast", "dtype", {"head"}),
    ],
)
def test_a_cause_is_in_the_layer_that_changed_and_no_other(stored, base, run, cause, changed):
    diff = stored(base, run).diff(base, run)
    assert set(diff.rows.filter(cause=cause)["layer"]) - {"(top level)"} == changed
    assert set(diff.causes.filter(cause=cause)["layer"]) <= changed
    assert cause in diff.causes["cause"]


def test_an_added_collective_is_a_cause(stored):
    rows = stored("dp4-upcast", "dp4-allgather").diff("dp4-upcast", "dp4-allgather").rows
    assert rows.filter(collective="all-gather").select("cause", "detail").rows() == [
        ("collective", "none → all-gather of 524 kB among 4")
    ]


def test_only_the_decoding_programs_do_more_work(stored):
    work = stored("serve-v1", "serve-v2").check("serve-v2", against="serve-v1", work=True).work
    grown = work.filter(has_grown=True, measure="flops")["program"]
    assert [name.split()[0] for name in grown] == ["jit_decode"] * 2


def test_a_slow_loader_is_blamed(stored):
    db = stored("two-process-slow-input")
    found = db.findings("two-process-slow-input")
    assert set(found["code"][:2]) == {"input_stall", "straggler"}
    assert all(" data." in message for message in found["message"][:2])
    run_id = db.run("two-process-slow-input").run_id
    idle = db.sql("FROM idle_causes WHERE run_id = ? ORDER BY idle_us DESC", [run_id])
    assert idle.select("cause", "name").row(0) == ("annotation", "data")
    (sync,) = db.sql("FROM collective_stats WHERE run_id = ?", [run_id]).rows(named=True)
    assert sync["wait_us"] > 5 * sync["transfer_us"]
