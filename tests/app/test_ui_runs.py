"""The Runs and Op stats pages, in Chromium."""

import csv
import itertools
import shutil

import pytest

import opledger
from support import jobs
from support.browser import downloaded, grid_cells, grid_rows, serving, settle
from support.xspace import op, tpu

HOSTILE = "**b** <img src=x> [a](http://127.0.0.1:9/) :smile: $x$"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("ui") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="offload", labels={"team": "a"})
    jobs.store(db, jobs.gpu_job(1000, day=1), "legacy", model="conv")
    jobs.store(db, jobs.gpu_job(80, day=30), "gpu", model="conv")
    return db


@pytest.fixture(scope="module")
def url(warehouse):
    with serving(warehouse.path) as address:
        yield address


def fill(page, label, text):
    page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def click_grid(page, x, row):
    """Row -1 is the heading."""
    box = page.get_by_test_id("stDataFrame").first.bounding_box()
    page.mouse.move(box["x"] + x, box["y"] + 35 * (row + 1.5))
    page.wait_for_timeout(200)
    page.mouse.click(box["x"] + x, box["y"] + 35 * (row + 1.5), delay=50)
    settle(page, 800)


def column(page, heading):
    return [row[heading] for row in grid_rows(page)]


def exported(page):
    text = downloaded(page, page.get_by_role("button", name="Export CSV"))
    return list(csv.DictReader(text.splitlines()))


def test_runs_are_searched_filtered_and_picked(open_page, url):
    page = open_page(url)
    assert column(page, "name") == ["gpu", "legacy", "tpu"]
    fill(page, "Search", "CONV")
    assert column(page, "name") == ["gpu", "legacy"]
    click_grid(page, 16, 0)
    click_grid(page, 16, 1)
    assert page.get_by_text("belongs to no framework op").is_visible()
    page.get_by_role("link", name="See what changed").click()
    page.wait_for_url("**/compare?*base=legacy*")
    for query, names in (("label=team%3Da", ["tpu"]), ("since=2023-12-01&model=conv", ["gpu"])):
        assert column(open_page(f"{url}?{query}"), "name") == names


def test_runs_sort_by_step_time_as_a_number_and_the_url_keeps_it(open_page, url, warehouse):
    page = open_page(url)
    box = page.get_by_test_id("stDataFrame").first.bounding_box()
    for x in range(300, int(box["width"]), 60):  # wherever that heading is
        click_grid(page, x, -1)
        if "sort=step_time_us" in page.url:
            break
    expected = warehouse.runs().sort("step_time_us", nulls_last=True)["name"].to_list()
    assert column(page, "name") == column(open_page(page.url), "name") == expected


def test_back_returns_in_one_step_to_the_view_that_was_left(open_page, url):
    page = open_page(url + "?search=tpu")
    for title in ("History", "Compare"):
        page.get_by_role("link", name=title, exact=True).click()
        page.wait_for_url(f"**/{title.lower()}?*")
        settle(page, 800)
        page.go_back()
        page.get_by_role("textbox", name="Search").wait_for()
        settle(page, 800)
        assert (page.url, column(page, "name")) == (url + "?search=tpu", ["tpu"])


def test_a_link_to_what_is_gone_says_so(open_page, url):
    assert open_page(url + "?model=gone").get_by_text("No run matches").is_visible()
    assert open_page(url + "ops?run=tpu&op=gone").get_by_text("is not among").is_visible()


def test_the_cumulative_column_follows_the_sort_and_the_url_keeps_it(open_page, url):
    page = open_page(url + "ops?run=tpu&side=device")
    page.set_viewport_size({"width": 2600, "height": 900})
    settle(page)
    assert column(page, "op name")[0] == jobs.MATMUL
    click_grid(page, 330, -1)
    assert "sort=op_name" in page.url
    again = open_page(page.url)
    for each in (page, again):
        assert column(each, "op name") == sorted(column(each, "op name"))
    for shares, totals in (
        (column(page, "device self %"), column(page, "device cumulative %")),
        zip(
            *((r["device_self_pct"], r["device_cumulative_pct"]) for r in exported(page)),
            strict=True,
        ),
    ):
        running = list(itertools.accumulate(map(float, shares)))
        assert list(map(float, totals)) == pytest.approx(running)
    assert running[-1] == pytest.approx(100)


def test_ops_are_filtered_and_exported_with_or_without_idle(open_page, url):
    page = open_page(url + "ops?run=gpu")
    assert column(page, "op name")[0] == "IDLE"
    page.get_by_text("Include idle").click()
    settle(page)
    assert "IDLE" not in column(page, "op name")
    fill(page, "Name", "MLP/DOT")
    (row,) = exported(page)
    assert float(row["self_time_us"]) == pytest.approx(6 * 80)
    assert float(row["device_self_pct"]) == pytest.approx(100 * 480 / 940)
    page.get_by_text("Pretty-print").click()
    settle(page)
    assert " 480.000," in downloaded(page, page.get_by_role("button", name="Export CSV"))


def test_an_op_shows_its_instructions_and_leads_to_its_history(open_page, url):
    page = open_page(url + "ops?run=gpu&idle=false")
    assert [row["hlo op"] for row in grid_rows(page, 1)] == ["custom-call.2", "fusion.1"]
    click_grid(page, 330, 2)
    assert page.locator(".st-key-op_name").inner_text().strip() == column(page, "op name")[2]
    page.get_by_role("link", name="Look for shifts").click()
    page.wait_for_url("**/history?*model=conv*")


@pytest.mark.parametrize(
    ("tab", "charts", "heading"),
    [
        ("Summary", 3, "op type"),
        ("Scopes", 1, "scope"),
        ("HLO", 0, "hlo op"),
        ("Kernels", 0, "kernel name"),
        ("Steps", 1, "executions"),
        ("Devices", 1, "compute (µs)"),
    ],
)
def test_each_tab_draws(open_page, url, tab, charts, heading):
    page = open_page(f"{url}ops?run=gpu&tab={tab}")
    headings, rows = grid_cells(page)
    assert heading in headings
    assert rows
    assert page.get_by_test_id("stVegaLiteChart").count() == charts


def test_an_unknown_run_is_a_message(open_page, url):
    assert open_page(url + "ops?run=gpv").get_by_text("Did you mean gpu?").is_visible()


def test_an_empty_warehouse_takes_uploads_and_sees_new_runs(open_page, serve, db, capture):
    page = open_page(serve(db.path))
    assert page.get_by_role("button", name="Run the demo").is_visible()

    def upload(name, content):
        page.locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "", "buffer": content}
        )
        settle(page, 1000)
        page.get_by_role("button", name="Store").click()
        settle(page)

    upload("**notes**.txt", b"hello")
    assert "**notes**" in page.get_by_test_id("stAlert").inner_text()
    assert "is not a profile" in page.get_by_test_id("stAlert").inner_text()
    upload("small.xplane.pb", jobs.content(jobs.tpu_job()))
    assert column(page, "name") == ["small"]
    page.get_by_text("Upload a capture").click()
    upload("again.xplane.pb", jobs.content(jobs.tpu_job()))
    assert page.get_by_text("Already stored as small").is_visible()
    upload("bad.txt", b"hello")
    assert page.get_by_text("is not a profile").is_visible()
    db.ingest(capture(tpu(op("dot", 0, 1))), name="from elsewhere")
    page.locator("td", has_text="from elsewhere").wait_for(state="attached")


def test_labels_are_edited_unless_read_only(open_page, serve, warehouse, db):
    shutil.copy(warehouse.path, db.path)
    page = open_page(serve(db.path) + "?search=offload")
    click_grid(page, 16, 0)
    page.get_by_role("textbox", name="Labels").fill("batch = 32")
    page.get_by_role("textbox", name="Its model").fill("")
    # The tick and the text outlast other changes, and saving does not undo those.
    db.label("tpu", {"ci": 1})
    db.label("gpu", name="offload too")
    page.locator("td", has_text="offload too").wait_for(state="attached")
    settle(page)
    page.get_by_role("button", name="Save").click()
    settle(page)
    saved = db.sql("SELECT labels::VARCHAR, model FROM runs WHERE name = 'tpu'")
    assert saved.rows() == [("{batch=32, ci=1}", None)]

    page = open_page(serve(db.path, "--read-only"))
    click_grid(page, 16, 0)
    assert page.get_by_role("link", name="Open its op stats").is_visible()
    assert page.get_by_text("Upload a capture").count() + page.get_by_text("Save").count() == 0


def test_users_text_is_shown_as_text(open_page, serve, db, capture):
    trace = tpu(op("dot", 0, 5, op_name="=1+1")).but(warnings=(HOSTILE,))
    db.ingest(capture(trace), name=HOSTILE, labels={"note": HOSTILE})
    page = open_page(serve(db.path) + "ops")
    main = page.get_by_test_id("stMainBlockContainer")
    assert HOSTILE in page.get_by_test_id("stAlert").inner_text().replace("\u2060", "")
    assert f"note={HOSTILE}" in main.inner_text()
    assert main.locator("img, .katex, a[href*=':9/']").count() == 0
    assert exported(page)[0]["op_name"] == "'=1+1"


def test_an_upload_succeeds_while_another_tabs_query_runs(open_page, serve, warehouse, db):
    shutil.copy(warehouse.path, db.path)
    url = serve(db.path)
    querying, uploading = open_page(url + "sql"), open_page(url)
    uploading.get_by_text("Upload a capture").click()
    uploading.locator("input[type=file]").set_input_files(
        jobs.tpu_job(70).write(db.path.with_name("host0.xplane.pb"))
    )
    settle(uploading, 1000)
    # Endless until the warehouse has a fourth run, so it can end only by giving way.
    querying.get_by_role("textbox", name="Query").fill(
        "WITH RECURSIVE spin AS (SELECT 1 AS n UNION ALL "
        "SELECT n FROM spin WHERE (SELECT count(*) FROM runs) < 4) SELECT 'ended' AS how, max(n) FROM spin"
    )
    querying.get_by_role("button", name="Run", exact=True).click()
    querying.wait_for_timeout(1500)
    uploading.get_by_role("button", name="Store").click()
    settle(uploading)
    assert "host0" in column(uploading, "name")
    settle(querying)
    assert column(querying, "how") == ["ended"]
