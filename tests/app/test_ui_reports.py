"""The Reports page, in Chromium."""

import json

import jax
import jax.numpy as jnp
import pytest

import opledger
from support import reports
from support.browser import downloaded, grid_rows, serving, settle


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("reports") / "ledger.duckdb")
    for sample in ("coreml", "blade", "tvm-json"):
        reports.store(db, sample)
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
    assert [row["phase"] for row in grid_rows(page)] == ["load_uncached", "load", "predict"]


def test_placement_is_side_by_side_with_the_reason_on_hover(open_page, url):
    page = open_page(url + "?run=plan&beside=again&name=schur")
    marks = page.get_by_test_id("stVegaLiteChart").locator(".role-mark text")
    marks.first.wait_for()
    assert marks.all_text_contents() == ["◆", "✕", "✕"] * 2
    marks.nth(1).hover()
    assert "cannot" in page.locator("#vg-tooltip-element").inner_text()


def test_metrics_have_a_column_each(open_page, url):
    rows = grid_rows(open_page(url + "?run=tvm-json"))
    assert {row["op name"] for row in rows} == {"dense1", "relu"}
    assert any(heading.startswith("Misses") for heading in rows[0])


def test_an_optimization_report_is_shown_and_exported(open_page, url):
    page = open_page(url + "?run=blade")
    assert page.get_by_text("2.00x").is_visible()
    report = json.loads(downloaded(page, page.get_by_role("button", name="Export JSON")))
    assert report["overall"]["speedup"] == "2.00"
