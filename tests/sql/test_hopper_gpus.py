"""Real captures of training on an H100 and an H200, with CUDA graphs on and off, and a clock."""

import json
from pathlib import Path

import pytest

import opledger
from support import jobs
from support.xspace import event, gpu, host, launch, op

DATA = Path(__file__).parents[1] / "data"
CLOCKS = {
    f"{card}/{each['name']}": each["step_us"]
    for card in ("h100", "h200")
    for each in map(json.loads, (DATA / card / "clocks.jsonl").read_text("utf-8").splitlines())
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    ledger = opledger.connect(tmp_path_factory.mktemp("hopper") / "ledger.duckdb")
    for name in CLOCKS:
        ledger.ingest(next(DATA.glob(f"{name}.*.xz")), name=name)
    return ledger


@pytest.mark.parametrize("name", CLOCKS)
def test_the_step_time_is_near_the_clocks(db, name):
    # The clock also holds the first launch under the profiler, which comes before the first op.
    step_us = db.runs().filter(name=name)["step_time_us"].item()
    assert step_us == pytest.approx(CLOCKS[name], rel=0.07)


@pytest.mark.parametrize("card", ["h100", "h200"])
def test_jax_kernels_in_graphs_return_to_the_ops_that_they_have_without(db, card):
    diff = db.diff(f"{card}/jax-eager", f"{card}/jax-graphs", busy_only=True)
    assert diff.rows.select("matched_by", "cause").unique().rows() == [("op", "speed")]
    assert diff.rows["delta_us"].abs().sum() < 0.02 * diff.base_us


def test_pytorch_kernels_in_graphs_keep_their_classes(db):
    diff = db.diff("h200/torch-eager", "h200/torch-graphs", by="class", busy_only=True)
    assert diff.rows["delta_us"].abs().max() < 0.02 * diff.base_us


def test_only_a_convolutions_copies_change_class_in_a_graph(db):
    """Without their operator, cuDNN's kernels that pad or transpose are known only as copies."""
    diff = db.diff("h100/torch-eager", "h100/torch-graphs", by="class", busy_only=True)
    deltas = dict(diff.rows.select("name", "delta_us").rows())
    deltas["convolution"] += deltas.pop("data_movement")
    assert max(map(abs, deltas.values())) < 0.002 * diff.base_us


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("h200/torch-freeing", [("allocation", "cudaFree", None)]),
        ("h200/torch-pausing", [("host", None, [3, 7, 11])]),
        ("h100/jax-saving", [("annotation", "save_checkpoint", [3, 7, 11])]),
        *((name, []) for name in CLOCKS if name.endswith(("graphs", "jax-eager"))),
        ("h200/torch-eager", []),
    ],
)
def test_the_planted_fault_is_the_only_finding(db, name, expected):
    assert db.findings(name).select("cause", "name", "steps").rows() == expected


def test_a_wait_for_each_batch_is_found_with_its_length(db):
    first = db.findings("h100/torch-loading").row(0, named=True)
    assert (first["name"], first["time_us"]) == ("load_batch", pytest.approx(20_000, rel=0.03))


def test_what_sets_decoding_up_is_no_step(db):
    """Hugging Face's `generate` makes 16 tokens with a small Llama, in 161 ms by the clock."""
    (run,) = db.ingest(DATA / "h200" / "torch-generate.pt.trace.json.xz", name="generate")
    whole = db.sql("FROM steps WHERE run_id = ? AND status <> 'cut'", [run.run_id])
    assert whole.height == 16
    assert whole["duration_us"].sum() == pytest.approx(161_275, rel=0.05)


def test_kernels_that_xla_tries_while_it_compiles_do_not_hide_the_loop(tmp_path):
    """As a recording from a script's start has them: in a module of their own, without an id."""
    kernels, calls = [], [event("PjitFunction(f)", 1, 990), event("backend_compile", 2, 980)]
    for number in range(30):
        is_trial, link = number < 20, {"correlation_id": number + 1}
        at = 100 + 40 * number if is_trial else 100 * number
        if is_trial:
            kernels.append(event("gemm", at + 3, at + 33, hlo_module="gemm_fusion.2", **link))
        else:
            kernels.append(op("dot.1", at + 3, at + 93, op_name="jit(f)/dot_general", **link))
        module = "gemm_fusion.2" if is_trial else "jit_f"
        calls += [event(f"{module}:XLA GPU module", at, at + 3), launch(at + 1, at + 2, **link)]
    db = opledger.connect(tmp_path / "ledger.duckdb")
    jobs.store(db, gpu(*kernels) + host(*calls), "recorded")
    assert db.runs().select("step_name", "step_time_us").row(0) == ("jit_f", 100)
