"""The Runs page, in Chromium."""

import shutil

import pytest

import opledger
from support import jobs
from support.browser import (
    click,
    column,
    fill,
    grid,
    parameters,
    reference,
    serving,
    settle,
    sort_by,
)
from support.xspace import op, tpu

NO_OPS = b'{"traceEvents": [{"ph": "X", "name": "paint", "pid": 1, "tid": 1, "ts": 0, "dur": 5}]}'


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("ui") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="offload", labels={"widths": "256,2048"})
    jobs.store(db, jobs.gpu_job(1000, day=1), "legacy", model="conv")
    jobs.store(db, jobs.gpu_job(80, day=30), "gpu", model="conv")
    return db


@pytest.fixture(scope="module")
def url(warehouse):
    with serving(warehouse.path) as address:
        yield address


def tick(page, name):
    click(page, page.get_by_role("checkbox", name=name, exact=True))


def upload(page, *files):
    given = [{"name": name, "mimeType": "", "buffer": content} for name, content in files]
    page.locator("input[type=file]").set_input_files(given)
    settle(page, 1000)
    click(page, page.get_by_role("button", name="Store"))


def is_on_screen(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= 800


def test_runs_are_searched_filtered_and_picked(open_page, url, warehouse):
    page = open_page(url)
    assert column(page, "name") == ["gpu", "legacy", "tpu"]
    fill(page, "Search", column(page, "labels")[-1])
    assert column(page, "name") == ["tpu"]
    fill(page, "Search", "CONV")
    assert column(page, "name") == ["gpu", "legacy"]
    tick(page, "gpu")
    fill(page, "Search", "legacy")
    tick(page, "legacy")
    assert page.get_by_text("belongs to no framework op").is_visible()
    click(page, page.get_by_role("link", name="See what changed"))
    assert parameters(page)["base"] == [reference(warehouse, "legacy")]
    for query, names in (
        ("label=widths%3D256,2048", ["tpu"]),
        ("since=2023-12-01&model=conv", ["gpu"]),
    ):
        assert column(open_page(f"{url}?{query}"), "name") == names
    assert open_page(url + "?model=gone").get_by_text("No run matches").is_visible()


def test_a_time_sorts_as_a_number_and_largest_first(open_page, url, warehouse):
    page = open_page(url)
    sort_by(page, "step time")
    expected = warehouse.runs().sort("step_time_us", descending=True)["name"].to_list()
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


def test_an_empty_warehouse_takes_uploads_and_sees_new_runs(open_page, serve, db, capture):
    page = open_page(serve(db.path))
    assert page.get_by_role("button", name="Run the demo").is_visible()
    upload(page, ("small.xplane.pb", jobs.content(jobs.tpu_job())))
    assert column(page, "name") == ["small"]
    click(page, page.get_by_role("button", name="Upload a capture"))
    upload(page, ("again.xplane.pb", jobs.content(jobs.tpu_job())))
    assert is_on_screen(page.get_by_text("Already stored as small"))
    click(page, page.get_by_role("link", name="Open it"))
    assert parameters(page) == {"run": [reference(db, "small")]}
    page.go_back()
    db.ingest(capture(tpu(op("dot", 0, 1))), name="from elsewhere")
    grid(page).get_by_text("from elsewhere").wait_for()


@pytest.mark.parametrize(
    ("files", "refusal"),
    [
        ([("**notes**.txt", b"hello")], "**notes**.txt is not a profile"),
        ([("empty.json", NO_OPS)], "empty.json holds no ops"),
        (
            [("a.pb", jobs.content(jobs.tpu_job(61))), ("a.pb", jobs.content(jobs.gpu_job(61)))],
            "A name fits one run, but there are 2 captures",
        ),
    ],
)
def test_a_refused_upload_keeps_the_form(open_page, url, warehouse, files, refusal):
    page = open_page(url)
    click(page, page.get_by_role("button", name="Upload a capture"))
    page.get_by_role("textbox", name="Name of the new run").fill("new")
    page.get_by_role("textbox", name="Model of the new run").fill("kept")
    upload(page, *files)
    alert = page.get_by_test_id("stAlert")
    assert refusal in alert.inner_text().replace("\u2060", "")
    assert is_on_screen(alert)
    assert page.get_by_role("textbox", name="Model of the new run").input_value() == "kept"
    assert page.get_by_test_id("stFileChip").count() == len(files)
    assert len(warehouse.runs()) == 3


def test_labels_are_edited_unless_read_only(open_page, serve, warehouse, db):
    shutil.copy(warehouse.path, db.path)
    page = open_page(serve(db.path) + "?search=offload")
    tick(page, "tpu")
    click(page, page.get_by_role("button", name="Edit"))
    page.get_by_role("textbox", name="Labels").fill("batch = 32")
    page.get_by_role("textbox", name="Its model").fill("")
    # The form and its text outlast other changes, and saving does not undo those.
    db.label("tpu", {"ci": 1})
    db.label("gpu", name="offload too")
    grid(page).get_by_text("offload too").wait_for()
    settle(page)
    click(page, page.get_by_role("button", name="Save"))
    assert is_on_screen(page.get_by_text("Saved tpu"))
    saved = db.sql("SELECT labels::VARCHAR, model FROM runs WHERE name = 'tpu'")
    assert saved.rows() == [("{batch=32, ci=1}", None)]

    page = open_page(serve(db.path, "--read-only"))
    tick(page, "tpu")
    assert page.get_by_text("Upload a capture").count() + page.get_by_text("Edit").count() == 0


def test_an_upload_succeeds_while_another_tabs_query_runs(open_page, serve, warehouse, db):
    shutil.copy(warehouse.path, db.path)
    url = serve(db.path)
    querying, uploading = open_page(url + "sql"), open_page(url)
    click(uploading, uploading.get_by_role("button", name="Upload a capture"))
    uploading.locator("input[type=file]").set_input_files(
        jobs.tpu_job(70).write(db.path.with_name("host0.xplane.pb"))
    )
    settle(uploading, 1000)
    # Endless until the warehouse has a fourth run, so it can end only by giving way.
    querying.get_by_role("textbox", name="Query").fill(
        "WITH RECURSIVE spin AS (SELECT 1 AS n UNION ALL "
        "SELECT n FROM spin WHERE (SELECT count(*) FROM runs) < 4) SELECT 'ended' AS how, max(n) FROM spin"
    )
    querying.get_by_role("button", name="Run").click()
    querying.wait_for_timeout(1500)
    uploading.get_by_role("button", name="Store").click()
    settle(uploading)
    assert "host0" in column(uploading, "name")
    settle(querying)
    assert column(querying, "how") == ["ended"]
