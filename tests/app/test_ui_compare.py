"""The Compare and History pages, in Chromium."""

import csv
import io
import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

import opledger
from opledger.api.selects import changes
from support import jobs
from support.browser import downloaded, grid_cells, grid_rows, serving, settle
from support.histories import add_runs

SMALL, LARGE, GPU = "small", "large", "gpu"
MARKUP = "**b** <i>i</i> :red[r]"


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    """Three captures, and a model whose attention doubles at its seventh run, r6."""
    db = opledger.connect(tmp_path_factory.mktemp("compare") / "ledger.duckdb")
    add_runs(
        db,
        [
            {
                "attention/dot": (400 if n < 6 else 800) + n % 3,
                "mlp/add": 600 - n % 2,
                MARKUP: n + 1,
            }
            for n in range(12)
        ],
    )
    jobs.store(db, jobs.tpu_job(60), SMALL, model="matmul", labels={"size": 26})
    jobs.store(db, jobs.tpu_job(728, day=1), LARGE, model="matmul", labels={"size": 100})
    jobs.store(db, jobs.gpu_job(529, day=2), GPU)
    return db


@pytest.fixture(scope="module")
def url(ledger):
    with serving(ledger.path) as address:
        yield address


def parameters(page):
    return parse_qs(urlsplit(page.url).query)


def reload(page):
    page.reload()
    page.get_by_test_id("stDataFrame").first.wait_for()
    settle(page)


def click(page, text):
    page.get_by_test_id("stButtonGroup").get_by_text(text, exact=True).click()
    settle(page)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def exported(page):
    text = downloaded(page, page.get_by_role("button", name="Export CSV"))
    return list(csv.DictReader(io.StringIO(text)))


def test_two_runs_show_the_diff_and_keep_it_in_the_url(ledger, url, open_page):
    page = open_page(f"{url}compare?base={SMALL}&run={LARGE}")
    assert page.get_by_role("heading").inner_text().startswith("Slower: 140 µs → 808 µs")
    chart = page.get_by_test_id("stVegaLiteChart")
    chart.get_by_text("Net change", exact=True).wait_for()
    assert chart.get_by_text("+668 µs", exact=True).count() >= 1
    assert ["label.size", "26", "100"] in grid_cells(page, 0)[1]
    assert [row["name"] for row in exported(page)] == ledger.diff(SMALL, LARGE).rows[
        "name"
    ].to_list()

    click(page, "category")
    enter(page, "Name", "FUSION")
    names = ledger.diff(SMALL, LARGE, by="category").rows["name"].to_list()
    expected = [name for name in names if "fusion" in name]
    assert 0 < len(expected) < len(names)
    assert [row["name"] for row in grid_rows(page, 1)] == expected
    assert [row["name"] for row in exported(page)] == expected
    reload(page)
    assert [row["name"] for row in grid_rows(page, 1)] == expected

    page.get_by_test_id("stPopoverButton").click()
    shown = page.get_by_test_id("stCode").inner_text()
    assert ledger.sql(shown)["name"].to_list() == expected


def test_many_runs_stand_side_by_side_and_carry_over_to_two(url, open_page):
    asked = urlencode({"mode": "many", "runs": [LARGE, SMALL, GPU, "absent"]}, doseq=True)
    page = open_page(f"{url}compare?{asked}", dark=True)
    headings, rows = grid_cells(page)
    assert headings[1:] == [LARGE, SMALL, GPU]
    assert ["step time", "808 µs", "140 µs", "689 µs"] in rows
    assert ["speed-up", "1.00x", "5.77x", ""] in rows
    assert ["ratio of times", "1.00x", "", "1.17x"] in rows
    assert "source: trace" in page.get_by_test_id("stText").inner_text()
    assert "There is no run 'absent'" in page.get_by_test_id("stAlert").first.inner_text()

    click(page, "Two runs")
    assert parameters(page) == {"base": [LARGE], "run": [SMALL]}
    assert page.get_by_role("heading").inner_text().startswith("Faster")
    click(page, "Many runs")
    reload(page)
    assert grid_cells(page)[0][1:] == [LARGE, SMALL]


def test_a_click_holds_however_slow_the_browser_and_is_one_step_back(url, open_page):
    asked = {"mode": ["many"], "runs": [LARGE, SMALL]}
    page = open_page(f"{url}compare?{urlencode(asked, doseq=True)}")
    # Every timer of the page comes due between the click and the server's answer.
    page.get_by_text("Two runs", exact=True).evaluate(
        """button => {
            button.click();
            setTimeout(() => { for (const end = Date.now() + 2500; Date.now() < end; ); });
        }"""
    )
    page.get_by_role("heading", name="Faster").wait_for()
    settle(page, 2500)
    assert parameters(page) == {"base": [LARGE], "run": [SMALL]}
    page.go_back()
    page.get_by_text("In common").wait_for()
    assert parameters(page) == asked


def test_a_change_point_leads_to_its_diff(url, open_page):
    page = open_page(f"{url}history?model=gpt")
    assert page.get_by_test_id("stText").inner_text().startswith("Slower from r6: 1.00 ms → 1.41")
    assert grid_rows(page)[0]["name"] == "jit(f)/attention/dot"

    page.locator(".mark-symbol.role-mark path").last.click()
    page.wait_for_url(re.compile("compare"))
    assert parameters(page) == {"base": ["r5"], "run": ["r6"]}
    page.go_back()

    page.get_by_role("link", name="Open the diff").click()
    page.get_by_role("heading", name="Slower").wait_for()
    settle(page)
    assert parameters(page) == {"base": ["r5"], "run": ["r6"]}
    page.get_by_test_id("stVegaLiteChart").get_by_text(f"jit(f)/{MARKUP}", exact=True).wait_for()


def test_history_follows_a_part_that_is_linked_or_found(url, open_page):
    page = open_page(f"{url}history?model=gpt&op=mlp/add")
    assert page.get_by_text("No change point").is_visible()
    assert {float(row["value_us"]) for row in exported(page)} == {599, 600}

    enter(page, "Find", "ATTEN")
    assert parameters(page) == {"model": ["gpt"], "op": ["attention/dot"]}
    enter(page, "Find", "nothing like it")
    assert "no op whose name holds" in page.get_by_test_id("stAlert").inner_text()

    click(page, "scope")
    assert parameters(page) == {"model": ["gpt"], "scope": ["attention"]}
    reload(page)
    assert "401 µs → 801 µs" in page.get_by_test_id("stText").inner_text()


def test_a_short_history_and_runs_without_a_model_are_explained(url, open_page):
    page = open_page(f"{url}history?model=matmul&label=size=26")
    assert "too short to judge" in page.get_by_test_id("stAlert").inner_text()
    assert [row["name"] for row in grid_rows(page)] == [SMALL]
    assert page.get_by_text("1 run(s) have no model").is_visible()


def test_one_run_without_a_model_has_no_history_or_comparison(db, serve, open_page):
    add_runs(db, [100], model=None)
    page = open_page(serve(db.path) + "history")
    assert "no run has a model" in page.get_by_test_id("stAlert").inner_text()
    page.get_by_role("link", name="Compare").click()
    page.get_by_text("A comparison takes two runs").wait_for()


def test_the_waterfall_ends_at_the_headline(db):
    before = {"a/dot": 100, "b/dot": 100, "c/dot": 100, "d/dot": 100, "e/dot": 100}
    add_runs(db, [before, before | {"a/dot": 70, "b/dot": 150, "c/dot": 104, "d/dot": 99}])
    query = changes.waterfall(db.diff("r0", "r1").query, 2)
    assert [row[1:] for row in db.sql(query.text, query.parameters).rows()] == [
        (1, "jit(f)/b/dot", 50, 0, 50),
        (1, "jit(f)/a/dot", -30, 50, 20),
        (2, "jit(f)/c/dot", 3, 20, 23),
    ]
