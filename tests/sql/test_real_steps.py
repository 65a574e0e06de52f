"""The steps of real captures, and of cases that were once wrong."""

import pytest

import opledger
from support import corpus, laws

# The basis, the step time in ms, and how far off it may be.
CASES = {
    "rl-one-update": ("execution", 719 / 8, 0.01),
    "rl-four-updates": ("repeat", 1850 / 8, 0.01),
    "buckets-long-first": ("step", 84.5, 0.01),
    "buckets-shuffled": ("step", 68.4, 0.01),
    "torch-accumulate-base": ("step", 2.27, 0.001),
    "torch-accumulate-slow": ("step", 4.27, 0.001),
    "torch-generate": ("repeat", 180, 0.05),
    "torch-compiled-again": ("step", 150, 0.05),
    **dict.fromkeys(
        ("torch-vllm-steps", "torch-merged-ranks", "torch-zero-timestamps", "torch-lost-kernels"),
        ("step", 1, 1e-6),
    ),
    "torch-impossible-duration": ("step", 1, 1e-6),
    "torch-no-correlation": ("step", 1.3, 1e-6),
}
FIELD = {
    "torch-vllm-gb10": ("step", 77, 0.01),
    "torch-resnet-mi300": ("repeat", 679, 0.01),
    "torch-recsys-v100": ("step", 117, 0.02),
    "nvidia-maxtext-h100": ("execution", 125, 0.01),
    "torch-qwen-h100": ("step", 34.9, 0.01),
}


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("steps") / "ledger.duckdb")
    db.ingest([*map(corpus.case, CASES), *map(corpus.from_the_field, FIELD)])
    return db


def of(db, name, query):
    return db.sql(f"{query} WHERE run_id = ?", [db.run(name).run_id])


@pytest.mark.parametrize("name", CASES | FIELD)
def test_the_step_time(ledger, name):
    basis, step_ms, tolerance = (CASES | FIELD)[name]
    found = of(ledger, name, "SELECT step_basis, step_time_us / 1e3 FROM runs").row(0)
    assert found == (basis, pytest.approx(step_ms, rel=tolerance))


def test_they_obey_the_laws(ledger):
    assert laws.breaches(ledger) == []


def test_more_updates_are_slower_because_of_calls(ledger):
    diff = ledger.diff("rl-one-update", "rl-four-updates")
    assert (diff.verdict, diff.causes["cause"][0]) == ("slower", "calls")
    assert ledger.diff("rl-four-updates", "rl-one-update").verdict == "faster"
    assert not ledger.check("rl-four-updates", against="rl-one-update").passed


def test_an_optimizer_that_runs_in_one_step_counts(ledger):
    diff = ledger.diff("torch-accumulate-base", "torch-accumulate-slow")
    assert (diff.verdict, diff.rows["name"][0][:14]) == ("slower", "Optimizer.step")
    assert not ledger.check("torch-accumulate-slow", against="torch-accumulate-base").passed


def test_kernels_without_a_launch_are_in_the_step_in_which_they_ran(ledger):
    parts = dict(
        of(ledger, "torch-no-correlation", "SELECT part, share_pct FROM step_parts").rows()
    )
    assert round(parts["exposed communication"]) == 38


def test_damage_is_neither_work_nor_a_stall(ledger):
    top = ledger.ops("torch-impossible-duration", per_step=True).row(0, named=True)
    assert (top["op_name"], top["self_time_us"]) == ("aten::mm", 800)
    flops = of(ledger, "torch-lost-kernels", "SELECT flops_per_step FROM runs").item()
    assert (round(flops / 1e9), ledger.findings("torch-lost-kernels").height) == (550, 0)


def test_a_single_pause_is_reported(ledger):
    (message,) = ledger.findings("nvidia-maxtext-h100").filter(code="stall")["message"]
    assert "once, for 2.5 s" in message


def test_kernels_from_before_the_capture_do_not_lead(ledger):
    assert set(ledger.ops("torch-qwen-h100", top=10, idle=False)["kind"]) == {"op"}
