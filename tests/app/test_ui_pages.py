"""Every page loads in Chromium. It is the app's test on the oldest versions of its libraries."""

import pytest

import opledger
from support import jobs, reports
from support.browser import serving, settle

CHART = ".role-mark *:visible"
CLIPPED = """all => all
    .filter(each => each.clientWidth > 1 && each.tagName != "INPUT"
        && getComputedStyle(each).overflowX != "visible"
        && each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > innerWidth)
    .map(each => each.textContent)"""


@pytest.fixture(scope="module")
def url(chromium, tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("pages") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="gpt")
    jobs.store(db, jobs.gpu_job(), "gpu", model="gpt")
    reports.store(db, "coreml")  # the newest, which Compare must pass over
    with serving(db.path) as address:
        yield address


@pytest.mark.parametrize(
    ("path", "element"),
    [
        ("", "table[data-grid]"),
        ("ops?run=tpu", CHART),
        ("ops?run=tpu&tab=Ops", "table[data-grid]"),
        ("ops?run=tpu&tab=Steps", ".step"),
        ("ops?run=gpu&tab=Timeline", ".lane i"),
        ("ops?run=coreml", ".stack"),
        ("compare", ".lane i"),
        ("compare?mode=many&runs=tpu&runs=gpu", ".stack"),
        ("compare?mode=matrix", "table[data-grid]"),
        ("history?model=gpt", CHART),
        ("reports?run=coreml", CHART),
        ("sql", "table[data-grid]"),
    ],
)
def test_a_page_draws_without_an_error(url, open_page, path, element):
    page = open_page(url + path)
    page.locator(element).first.wait_for()
    assert page.get_by_test_id("stAlertContentError").count() == 0


@pytest.mark.parametrize(
    "path",
    ["", "ops?run=gpu&tab=Ops", "compare", "compare?mode=matrix", "history?scope=mlp", "sql"],
)
def test_no_control_is_clipped_in_a_narrow_window(url, open_page, path):
    page = open_page(url + path)
    page.set_viewport_size({"width": 1100, "height": 800})
    settle(page)
    controls = page.locator('[data-testid="stMain"] :is(button, label, label p, input):visible')
    assert controls.count() > 3
    assert controls.evaluate_all(CLIPPED) == []
