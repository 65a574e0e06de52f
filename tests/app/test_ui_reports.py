"""The Reports page, in Chromium."""

import json

import jax
import jax.numpy as jnp
import pytest

import opledger
from support import reports
from support.browser import downloaded, exported, grid_rows, serving, settle


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("reports") / "ledger.duckdb")
    for sample in ("coreml", "blade", "tvm-json"):
        reports.store(db, sample)
    for name, text in (
        ("slower", reports.COREML.replace("0.004", "0.008").replace("0.75", "0.5")),
        ("missing", reports.TVM_JSON.replace("1200", "5000")),
    ):
        (path := db.path.with_name(f"{name}.json")).write_text(text)
        db.ingest(path, name=name)
    square = jax.ShapeDtypeStruct((8, 8), jnp.float32)
    for name in ("plan", "again"):
        opledger.plan(lambda x: jax.scipy.linalg.schur(x @ x)[0], square, db=db, name=name)
    with serving(db.path) as address:
        yield address + "reports"


def test_timings_offer_each_statistic(open_page, url):
    page = open_page(url + "?run=coreml&tab=Timings")
    prediction = page.get_by_test_id("stMetric").filter(has_text="Prediction")
    median = prediction.inner_text()
    page.get_by_text("Maximum", exact=True).click()
    settle(page)
    assert prediction.inner_text() != median
    assert [row["phase"] for row in grid_rows(page, "timings")] == [
        "load_uncached",
        "load",
        "predict",
    ]


def test_placement_is_side_by_side_with_the_reason_on_hover(open_page, url):
    page = open_page(url + "?run=plan&beside=again&name=schur")
    marks = page.get_by_test_id("stVegaLiteChart").locator(".role-mark text")
    marks.first.wait_for()
    assert marks.all_text_contents() == ["◆", "✕", "✕"] * 2
    marks.nth(1).hover()
    assert "cannot" in page.locator("#vg-tooltip-element").inner_text()


def test_metrics_have_a_column_each(open_page, url):
    rows = grid_rows(open_page(url + "?run=tvm-json"), "metrics")
    assert {row["op name"] for row in rows} == {"dense1", "relu"}
    assert any(heading.startswith("Misses") for heading in rows[0])


def test_an_optimization_report_is_shown_and_exported(open_page, url):
    page = open_page(url + "?run=blade")
    assert page.get_by_text("2.00x faster").is_visible()
    report = json.loads(downloaded(page, page.get_by_role("button", name="Export JSON")))
    assert report["overall"]["speedup"] == "2.00"


def test_the_tabs_are_those_of_every_chosen_run(open_page, url):
    page = open_page(url + "?run=coreml&beside=blade&tab=Optimizations")
    assert page.get_by_role("tab").all_inner_texts() == ["Placement", "Timings", "Optimizations"]
    assert page.get_by_text("for lack of optimizations: coreml").is_visible()
    assert page.get_by_text("2.00x faster").is_visible()


def test_runs_beside_it_are_on_every_tab(open_page, url):
    page = open_page(url + "?run=coreml&beside=slower&tab=Timings")
    ratios = {(row["name"], row["phase"]): row["ratio"] for row in exported(page, "timings")}
    assert float(ratios["slower", "predict"]) == pytest.approx(2)
    assert grid_rows(page, "timings")[-1]["against coreml"] == "2.00x slower"

    page = open_page(url + "?run=coreml&beside=slower&beside=blade&tab=Placement")
    assert page.get_by_text("for lack of placement: blade").is_visible()
    chart = page.get_by_test_id("stVegaLiteChart")
    assert [chart.get_by_text(cost, exact=True).count() for cost in ("75.0%", "50.0%")] == [1, 1]
    assert {row["run"] for row in exported(page, "placement")} == {"coreml", "slower"}

    rows = grid_rows(open_page(url + "?run=tvm-json&beside=missing"), "metrics")
    (relu,) = (row for row in rows if row["op name"] == "relu")
    assert (relu["tvm-json: Misses "], relu["missing: Misses "]) == ("1,200", "5,000")
