"""The Run page, in Chromium."""

import itertools

import pytest

import opledger
from opledger.api.display import colours
from support import jobs
from support.browser import (
    choose,
    click,
    column,
    downloaded,
    exported,
    fill,
    grid,
    grid_cells,
    grid_rows,
    parameters,
    serving,
    settle,
    sort_by,
)
from support.work import matmul, training
from support.workloads import ops_from
from support.xspace import op, tpu

HOSTILE = "**b** <img src=x> [a](http://127.0.0.1:9/) :smile: $x$"


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("ui") / "ledger.duckdb")
    names = [f"jit(f)/block_{n // 10}/part_{n % 10}/dot_general" for n in range(1100)]
    wide, end = ops_from(0, [(f"dot.{n}", name, n + 1) for n, name in enumerate(names)])
    jobs.store(db, tpu(*wide, op("add", end, end + 0.001, op_name="jit(f)/tiny/add")), "wide")
    jobs.store(db, jobs.tpu_job(), "tpu", model="offload")
    jobs.store(db, jobs.gpu_job(1000, day=1), "legacy", model="conv")
    jobs.store(db, jobs.gpu_job(80, day=30), "gpu", model="conv")
    return db


@pytest.fixture(scope="module")
def url(warehouse):
    with serving(warehouse.path) as address:
        yield address


def test_a_run_opens_on_where_its_step_goes(open_page, url):
    page = open_page(url + "ops?run=tpu")
    assert page.get_by_test_id("stMetricValue").first.inner_text() == "140 µs"
    parts = {row["part"]: row["time"] for row in grid_rows(page, "parts")}
    assert (parts["matmul"], parts["exposed communication"]) == ("25.0 µs", "10.0 µs")
    assert column(page, "op name", "top")[0] == jobs.MATMUL
    page.get_by_text("FLOPs per byte").wait_for()
    click(page, grid(page, "parts").get_by_role("link", name="matmul"))
    assert column(page, "op class", "work") == ["matmul"]


def test_a_finding_leads_to_its_op(open_page, url, warehouse):
    page = open_page(url + "ops?run=tpu")
    named = warehouse.findings("tpu").drop_nulls("op_name")["op_name"][0]
    click(page, page.get_by_role("link", name="The op").first)
    assert page.locator(".st-key-op_name").inner_text().strip() == named


def test_naming_the_device_gives_a_run_its_roof(open_page, serve, db):
    jobs.store(db, jobs.gpu_job(), "gpu", device_kind="New chip")
    page = open_page(serve(db.path) + "ops")
    assert page.get_by_text("No limit is drawn").is_visible()
    click(page, page.get_by_role("button", name="Name the device"))
    page.get_by_label("TFLOP/s, for").fill("200")
    page.get_by_label("Memory bandwidth").fill("1000")
    click(page, page.get_by_role("button", name="Save"))
    assert page.get_by_text("1 TB/s, and 200 TFLOP/s").is_visible()

    page = open_page(page.url)
    click(page, page.get_by_role("button", name="Change the device"))
    click(page, page.get_by_role("button", name="Undo").locator("visible=true"))
    own = db.sql("SELECT device_kind, tflops_source FROM run_peaks").row(0)
    assert own[0] != "New chip" and own[1] != "user"
    assert db.sql("FROM _given_peaks").is_empty()


def test_a_type_leads_to_its_own_ops_with_the_same_share(open_page, serve, db):
    named = [("a", "jit(f)/mlp/add", 10), ("b", "jit(f)/mlp/add_any", 30)]
    jobs.store(db, tpu(*ops_from(0, named)[0]), "adds")
    page = open_page(serve(db.path) + "ops?tab=Summary")
    shares = {row["op type"]: row["self %"] for row in grid_rows(page, "device_summary")}
    click(page, grid(page, "device_summary").get_by_role("link", name="add", exact=True))
    assert column(page, "op name") == ["jit(f)/mlp/add"]
    assert column(page, "device self %") == [shares["add"]] == ["25.0"]


@pytest.mark.parametrize(
    ("view", "key", "share", "wanted"),
    [
        ("tab=Ops&side=device&idle=false", "", "device_self_pct", {}),
        ("tab=HLO", "hlo", "self_pct", {}),
        ("tab=Work&per_step=true", "work", "self_pct", {}),
        ("tab=Kernels", "kernel", "total_pct", {}),
        ("tab=Source+lines", "source", "wall_pct", {"side": "device"}),
        ("tab=Scopes", "scopes", "subtree_wall_pct", {"depth": "1"}),
    ],
)
def test_a_table_says_truly_whether_its_shares_hold_idle_time(
    open_page, url, view, key, share, wanted
):
    page = open_page(f"{url}ops?run=gpu&{view}")
    of_ops = sum(float(row[share]) for row in exported(page, key) if wanted.items() <= row.items())
    said = page.get_by_text("Shares are of").inner_text()
    assert ("idle time left out" in said) == (of_ops == pytest.approx(100))


def test_all_ops_have_the_shares_that_the_overview_gave(open_page, url):
    page = open_page(url + "ops?run=gpu")
    shares = column(page, "% of busy time", "top")
    click(page, page.get_by_role("link", name="All ops"))
    assert column(page, "device self %")[: len(shares)] == shares


def test_a_zoom_stays_with_its_run(open_page, url):
    page = open_page(url + "ops?run=wide&tab=Scopes&scope=block_3")
    choose(page, "Run", "tpu")
    assert "scope" not in parameters(page)
    assert "mlp" in column(page, "scope", "scopes")


def test_an_op_its_type_and_its_scope_have_the_colour_of_their_class(open_page, serve, db):
    jobs.store(db, training(matmul("head")), "head")
    address = serve(db.path)
    for tab, shapes in (("Summary", ".mark-arc"), ("Scopes", ".mark-rect")):
        page = open_page(f"{address}ops?tab={tab}&idle=false")
        charts = page.get_by_test_id("stVegaLiteChart")
        for chart in (charts.first, charts.last):
            marks = chart.locator(f"{shapes}.role-mark path")
            assert marks.first.get_attribute("fill") == colours.colour("matmul")


def test_the_cumulative_column_is_in_view_and_follows_the_sort(open_page, url):
    page = open_page(url + "ops?run=tpu&tab=Ops&side=device")
    assert column(page, "op name")[0] == jobs.MATMUL
    box = grid(page).get_by_text("device cumulative %").bounding_box()
    assert box["x"] + box["width"] < 1280
    sort_by(page, "op name")
    assert column(page, "op name") == sorted(column(page, "op name"))
    rows = exported(page)
    running = list(itertools.accumulate(float(row["device_self_pct"]) for row in rows))
    assert [float(row["device_cumulative_pct"]) for row in rows] == pytest.approx(running)
    assert column(page, "device cumulative %") == [f"{each:.1f}" for each in running]
    assert running[-1] == pytest.approx(100)


def test_a_sort_keeps_the_table_scrolled_and_the_name_in_view(open_page, url):
    page = open_page(url + "ops?run=tpu&tab=Ops")
    page.set_viewport_size({"width": 1100, "height": 800})
    name, frame = grid(page).get_by_text("op name"), page.locator(".frame")
    left = name.bounding_box()["x"]
    scrolled = frame.evaluate("each => { each.scrollLeft = 9999; return each.scrollLeft; }")
    sort_by(page, "phase")
    assert frame.evaluate("each => each.scrollLeft") > 0.8 * scrolled > 0
    assert name.bounding_box()["x"] == left


def test_small_times_and_large_counts_can_be_read(open_page, url):
    page = open_page(url + "ops?run=wide&tab=Ops&idle=false&sort=self_time_us")
    first = grid_rows(page)[0]
    assert (first["self time"], first["device self %"], first["rank"]) == (
        "1.00 ns",
        "<0.1",
        "1,101",
    )


def test_ops_are_filtered_and_exported_with_or_without_idle(open_page, url):
    page = open_page(url + "ops?run=gpu&tab=Ops")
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


def test_an_op_shows_its_work_on_screen_and_leads_to_its_history(open_page, url):
    page = open_page(url + "ops?run=gpu&tab=Ops&idle=false")
    click(page, grid(page).get_by_role("link", name=column(page, "op name")[0], exact=True))
    for key in ("op_work", "op_hlo"):
        assert column(page, "hlo op", key) == ["custom-call.2", "fusion.1"]
    assert column(page, "kernel name", "op_kernels") == ["custom-call.2", "fusion.1"]
    assert 0 < grid(page, "op_work").bounding_box()["y"] < 500
    page.keyboard.press("Escape")
    settle(page)
    assert "op" not in parameters(page)
    page.go_back()
    click(page, page.get_by_role("link", name="Look for shifts"))
    assert parameters(page)["model"] == ["conv"]
    assert column(page, "name") == ["gpu", "legacy"]


def test_scopes_say_what_is_cut_zoom_and_lead_to_their_ops(open_page, url):
    page = open_page(url + "ops?run=wide&tab=Scopes")
    assert page.get_by_text("The first 200 of 1,211 rows").is_visible()
    times = [float(row["subtree_wall_time_us"]) for row in exported(page, "scopes")]
    assert (len(times), times) == (1211, sorted(times, reverse=True))
    click(page, grid(page, "scopes").get_by_role("link", name="Zoom in").first)
    assert column(page, "scope", "scopes")[:2] == ["block_109", "block_109/part_9"]
    assert len(exported(page, "scopes")) == 11
    click(page, grid(page, "scopes").get_by_role("link", name="block_109/part_3"))
    assert column(page, "op name") == ["jit(f)/block_109/part_3/dot_general"]


@pytest.mark.parametrize(
    ("tab", "charts", "key", "heading"),
    [
        ("Summary", 3, "device_summary", "op type"),
        ("Scopes", 1, "scopes", "scope"),
        ("Source lines", 0, "source", "user source"),
        ("HLO", 0, "hlo", "hlo op"),
        ("Work", 0, "work", "op class"),
        ("Kernels", 0, "kernel", "kernel name"),
        ("Steps", 0, "programs", "executions"),
        ("Devices", 1, "device_time", "compute"),
    ],
)
def test_each_tab_draws(open_page, url, tab, charts, key, heading):
    page = open_page(f"{url}ops?run=gpu&tab={tab}")
    headings, rows = grid_cells(page, key)
    assert heading in headings
    assert rows
    assert page.get_by_test_id("stVegaLiteChart").count() == charts


def test_what_is_not_there_is_a_message(open_page, url):
    assert open_page(url + "ops?run=gpv").get_by_text("Did you mean gpu?").is_visible()
    assert open_page(url + "ops?run=zzzzzz").get_by_text("The Runs page lists them").is_visible()
    assert open_page(url + "ops?run=tpu&op=gone").get_by_text("has no op named gone").is_visible()


def test_users_text_is_shown_as_text(open_page, serve, db, capture):
    ops = op("dot", 0, 5, op_name="=1+1"), op("add", 5, 6, op_name=HOSTILE.replace(":", ""))
    db.ingest(capture(tpu(*ops).but(warnings=(HOSTILE,))), name=HOSTILE, labels={"note": HOSTILE})
    page = open_page(serve(db.path) + "ops?tab=Ops")
    main = page.get_by_test_id("stMainBlockContainer")
    assert HOSTILE in page.get_by_test_id("stAlert").inner_text().replace("\u2060", "")
    assert f"note={HOSTILE}" in main.inner_text()
    assert "<img src=x>" in column(page, "op name")[1]
    assert main.locator("img, .katex, a[href*=':9/']").count() == 0
    assert exported(page)[0]["op_name"] == "'=1+1"
