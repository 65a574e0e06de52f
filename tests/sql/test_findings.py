"""Each rule finds its fault in a run that is otherwise healthy."""

import re

import pytest

from opledger.sql.engine import catalog
from support.work import layer, matmul, training
from support.workloads import tpu_executions
from support.xspace import event, host

FAST = matmul(time=1000, rows=65536)  # at half of the peak
RECOMPILING = host(*(event("backend_compile", 10.5 + 1500 * n, 500 + 1500 * n) for n in range(5)))
FAULTS = {
    "input_stall": (training(FAST, gap=500, doing="data"), 500, "the annotation data"),
    "dispatch_bound": (training(FAST, gap=500, doing="PjitFunction(f)"), 500, "through jit_f"),
    "transfer_stall": (training(FAST, gap=500, doing="DevicePut"), 500, "DevicePut"),
    "recompilation": (
        training(FAST, gap=500, doing="PjitFunction(f)") + RECOMPILING,
        500,
        "f was compiled again",
    ),
    "exposed_communication": (training(FAST, layer("sync", "all-reduce", 300)), 300, "sync"),
    "host_transfer": (training(FAST, layer("in", "infeed", 200)), 200, "2.10 MB host to device"),
    "layout_copies": (
        training(FAST, layer("swap", "transpose", 250, "f32[4096,4096]")),
        250,
        "f32[4096,4096]",
    ),
    "below_roofline": (
        training(FAST, matmul("thin", 1000)),
        1000 - 2**31 / 275e6,
        "thin/dot_general runs at 0.78% of its roofline",
    ),
    "wide_matmuls": (training(FAST, matmul("head", 200, rows=8192, dtype="f32")), 100, "f32"),
    "stall": (
        tpu_executions([[("tanh", "f", 100)]] * 5, gap=[0, 0, 900, 0]),
        180,
        "900 µs in step 2",
    ),
    "mostly_idle": (
        tpu_executions([[("tanh", "f", 100)]] * 5, gap=300, annotated=True),
        300,
        "already launched",
    ),
    "memory_near_capacity": (training(FAST, memory=(95, 5)), None, "TPU:0 of host0 peaks at 95%"),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_found_with_its_time_and_evidence(db, capture, code):
    trace, time_us, evidence = FAULTS[code]
    db.ingest(capture(trace))
    (found,) = db.findings().rows(named=True)
    assert (found["rank"], found["code"]) == (1, code)
    assert found["time_us"] == pytest.approx(time_us)
    assert evidence in found["message"]


@pytest.mark.parametrize("annotate", [True, False])
def test_a_healthy_run_has_none(db, cli, capture, annotate):
    small = layer("norm", "tanh", 10), layer("sync", "all-reduce", 30)
    trace = training(FAST, *small, gap=20, doing="data", memory=(60, 40), annotate=annotate)
    db.ingest(capture(trace), name="fine")
    assert cli("findings").stdout.strip() == "fine: no findings"


def test_a_model_that_is_all_f32_is_no_fault(db, capture):
    db.ingest(capture(training(matmul(time=1000, rows=65536, dtype="f32"))))
    assert db.findings().is_empty()


def test_show_leads_with_utilisation_memory_and_the_top_findings(db, cli, capture):
    trace = training(
        FAST, matmul("thin", 600), gap=400, doing="data", memory=(95 * 10**8, 5 * 10**8)
    )
    db.ingest(capture(trace))
    assert db.findings()["code"].to_list() == [
        "below_roofline",
        "input_stall",
        "memory_near_capacity",
    ]
    lead = cli("show").stdout.partition("\nhost ")[0]
    assert "140 GFLOP per step and device, 25.4% of 275 TFLOP/s" in lead
    assert "Peak memory: 9.5 GB of 10 GB on TPU:0" in lead
    assert "1. 592 µs per step (30%): jit(f)/thin/dot_general" in lead
    assert "See /app/thin.py:7." in lead


def test_every_code_is_in_the_manual():
    manual = (catalog._ROOT.parent / "docs" / "findings.md").read_text("utf-8")
    views = catalog.views()
    rules = "".join(views[name].select for name in ("_findings_with_evidence", "_finding_idle"))
    codes = {*re.findall(r"'(\w+)' AS code", rules), *re.findall(r"'(\w+_stall)'", rules)}
    assert codes > set(FAULTS) - {"dispatch_bound"}
    assert [code for code in codes if f"`{code}`" not in manual] == []


@pytest.mark.parametrize(
    ("layer", "advice"),
    [
        (matmul("thin", 1000), None),
        (matmul("thin", 1000, rows=1000), "Pad its sizes to multiples of 128."),
    ],
)
def test_padding_is_advised_only_for_sizes_that_need_it(db, capture, layer, advice):
    db.ingest(capture(training(FAST, layer)))
    assert db.findings().select("code", "advice").rows() == [("below_roofline", advice)]
