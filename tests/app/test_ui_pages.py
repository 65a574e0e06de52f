"""Every page loads in Chromium. It is the app's test on the oldest versions of its libraries."""

import pytest

import opledger
from support import jobs, reports
from support.browser import serving


@pytest.fixture(scope="module")
def url(chromium, tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("pages") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="gpt")
    jobs.store(db, jobs.gpu_job(), "gpu", model="gpt")
    reports.store(db, "coreml")
    with serving(db.path) as address:
        yield address


@pytest.mark.parametrize(
    ("path", "element"),
    [
        ("", "stDataFrame"),
        ("ops?run=tpu", "stDataFrame"),
        ("compare?base=tpu&run=gpu", "stVegaLiteChart"),
        ("history?model=gpt", "stVegaLiteChart"),
        ("reports?run=coreml", "stVegaLiteChart"),
        ("sql", "stTextArea"),
    ],
)
def test_a_page_draws_without_an_error(url, open_page, path, element):
    page = open_page(url + path)
    page.get_by_test_id(element).first.wait_for()
    assert page.get_by_test_id("stAlertContentError").count() == 0
