"""The Compare and History pages, in Chromium."""

import re
from urllib.parse import urlencode

import pytest

import opledger
from opledger.api.display import diff_columns
from support import jobs, reports
from support.browser import (
    choose,
    click,
    column,
    drawing,
    exported,
    fill,
    grid,
    grid_cells,
    grid_rows,
    parameters,
    reference,
    serving,
    settle,
)
from support.histories import add_runs
from support.work import matmul, training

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


def reload(page):
    page.reload()
    page.locator("table[data-grid]").first.wait_for()
    settle(page)


def press(page, text):
    click(page, page.get_by_test_id("stButtonGroup").get_by_text(text, exact=True))


def pair(ledger, base, run):
    return {"base": [reference(ledger, base)], "run": [reference(ledger, run)]}


def test_two_runs_show_the_diff_and_keep_it_in_the_url(ledger, url, open_page):
    page = open_page(f"{url}compare?base={SMALL}&run={LARGE}")
    assert page.get_by_role("heading").inner_text().startswith("Slower: 140 µs → 808 µs")
    net = ["Net change of the whole run", "+668 µs"]
    assert drawing(page, "waterfall").inner_text().splitlines()[-2:] == net
    assert column(page, "layer", "causes") == ["mlp"]
    assert ["label.size", "26", "100"] in grid_cells(page, "differences")[1]
    assert [row["name"] for row in exported(page)] == ledger.diff(SMALL, LARGE).rows[
        "name"
    ].to_list()

    click(page, grid(page).get_by_role("link", name=jobs.MATMUL))
    assert "Cause: speed. The same work" in page.get_by_role("dialog").inner_text()
    page.keyboard.press("Escape")

    click(page, grid(page, "causes").get_by_role("link", name="mlp"))
    assert column(page, "op name", "behind") == [jobs.MATMUL]
    page.keyboard.press("Escape")

    press(page, "category")
    fill(page, "Name", "FUSION")
    names = ledger.diff(SMALL, LARGE, by="category").rows["name"].to_list()
    expected = [name for name in names if "fusion" in name]
    assert 0 < len(expected) < len(names)
    assert [row["name"] for row in grid_rows(page)] == expected
    assert [row["name"] for row in exported(page)] == expected
    of_filter = f"Net change of {len(expected)} of the {len(names)} rows"
    assert of_filter in drawing(page, "waterfall").inner_text()
    reload(page)
    assert [row["name"] for row in grid_rows(page)] == expected

    click(page, page.get_by_test_id("stPopoverButton"))
    shown = page.get_by_test_id("stCode").inner_text()
    assert ledger.sql(shown)["name"].to_list() == expected


def test_many_runs_stand_side_by_side_and_carry_over_to_two(ledger, url, open_page):
    asked = urlencode({"mode": "many", "runs": [LARGE, SMALL, GPU, "absent"]}, doseq=True)
    page = open_page(f"{url}compare?{asked}", dark=True)
    headings, rows = grid_cells(page, "many")
    assert headings[1:] == [LARGE, SMALL, GPU]
    assert ["step time", "808 µs", "140 µs", "689 µs"] in rows
    assert ["speed, against the first", "", "5.77x faster", ""] in rows
    assert ["time, against the first", "", "", "1.17x shorter"] in rows
    assert "source=trace" in page.get_by_test_id("stText").inner_text()
    assert "There is no run 'absent'" in page.get_by_test_id("stAlert").first.inner_text()

    press(page, "Two runs")
    assert parameters(page) == pair(ledger, LARGE, SMALL)
    assert page.get_by_role("heading").inner_text().startswith("Faster")
    press(page, "Many runs")
    reload(page)
    assert grid_cells(page, "many")[0][1:] == [LARGE, SMALL]


def test_many_runs_show_idle_time_and_noise_and_export_numbers(db, serve, open_page):
    for name, gap in (("fed", 10), ("starved", 900)):
        jobs.store(db, training(matmul(), gap=gap, steps=8), name, model="gpt")
    reports.store(db, "coreml")
    address = serve(db.path)
    page = open_page(address + "compare?mode=many&runs=fed&runs=starved&runs=coreml")
    rows = {label: texts for label, *texts in grid_cells(page, "many")[1]}
    assert rows["idle"] == ["10.0 µs (9%)", "900 µs (90%)", ""]
    noise = db.diff("fed", "starved").uncertainty_pct
    assert rows["verdict on the time"][1] == f"slower (noise {noise:.1f}%)"
    assert "idle: host 900 µs" in drawing(page, "many0").inner_text()
    starved = exported(page, "many")[1]
    figures = "step_time_us", "step_idle_us", "class.matmul_us", "speedup", "noise_pct"
    assert [float(starved[key]) for key in figures] == pytest.approx([1000, 900, 100, 0.11, noise])

    assert rows["speed, against the first"][1] == "9.09x slower"
    turned = open_page(address + "compare?mode=many&runs=starved&runs=fed")
    assert ["speed, against the first", "", "9.09x faster"] in grid_cells(turned, "many")[1]


def test_a_diff_shows_a_typical_step_of_both_on_one_scale(url, open_page):
    page = open_page(f"{url}compare?base={SMALL}&run={LARGE}")
    base, run = (drawing(page, key).locator(".device i").first for key in ("base", "run"))
    ratio = base.bounding_box()["width"] / run.bounding_box()["width"]
    assert ratio == pytest.approx(140 / 808, rel=0.02)
    click(page, drawing(page, "run").locator(f'[data-op="{jobs.MATMUL}"]').last)
    assert page.locator(".st-key-op_name").inner_text().strip() == jobs.MATMUL
    assert parameters(page)["run"][0].startswith(LARGE)


def test_a_click_holds_however_slow_the_browser_and_is_one_step_back(ledger, url, open_page):
    asked = {"mode": ["many"], "runs": [reference(ledger, LARGE), reference(ledger, SMALL)]}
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
    assert parameters(page) == pair(ledger, LARGE, SMALL)
    page.go_back()
    page.get_by_text("In common").wait_for()
    assert parameters(page) == asked


def test_a_change_point_leads_to_its_diff(ledger, url, open_page):
    page = open_page(f"{url}history?model=gpt")
    assert page.get_by_text("Shift at r6: 1.00 ms to 1.41").is_visible()
    assert grid_rows(page, "shift1")[0]["name"] == "jit(f)/attention/dot"

    page.locator(".mark-symbol.role-mark path").last.click()
    page.wait_for_url(re.compile("compare"))
    assert parameters(page) == pair(ledger, "r5", "r6")
    page.go_back()

    page.get_by_role("link", name="Open the diff").click()
    page.get_by_role("heading", name="Slower").wait_for()
    settle(page)
    assert parameters(page) == pair(ledger, "r5", "r6")
    drawing(page, "waterfall").get_by_text(f"jit(f)/{MARKUP}", exact=True).wait_for()


def test_a_row_leads_to_its_cause_its_op_and_its_history(url, open_page):
    page = open_page(f"{url}compare?base=r5&run=r6")
    click(page, grid(page).get_by_role("link", name="jit(f)/attention/dot"))
    details = page.get_by_role("dialog")
    assert "402 µs → 800 µs: +398 µs" in details.inner_text()
    assert "its work is not known" in details.inner_text()
    click(page, grid(page, "behind").get_by_role("link", name="800 µs"))
    assert "8.00 ms of self time" in details.inner_text()
    page.go_back()
    click(page, details.get_by_role("link", name="Its history"))
    assert page.get_by_text("401 µs to 801 µs").is_visible()


@pytest.mark.parametrize(
    ("followed", "names"),
    [("op=attention/dot", ["jit(f)/attention/dot"]), ("scope=attention", ["attention"])],
)
def test_a_change_points_diff_is_of_what_was_followed(url, open_page, followed, names):
    page = open_page(f"{url}history?model=gpt&{followed}")
    click(page, page.get_by_role("link", name="Open the diff"))
    assert column(page, "name") == names
    click(page, page.get_by_role("button", name="Only:"))
    assert len(column(page, "name")) > 1


def test_a_change_point_leads_to_its_commits_and_a_series_can_be_chosen(db, serve, open_page):
    add_runs(db, [100, 101, 100, 99, 100, 200, 201, 200, 199])
    add_runs(db, [50], device_kind="TPU v5")
    for number in range(9):
        db.label(f"r{number}", {"git_commit": f"{number}abcdef0"})
    page = open_page(serve(db.path) + "history")
    assert "4abcdef0..5abcdef0" in page.get_by_test_id("stCode").inner_text()
    assert "--series" not in page.inner_text("body")
    choose(page, "Series", "2: 1 x TPU v5, trace, basis execution or repeat (1 run)")
    assert column(open_page(page.url), "name") == ["r9"]
    page.go_back()
    click(page, grid(page, "shift1_commits").get_by_role("link", name="5abcdef0"))
    assert column(page, "name") == ["r5"]


def test_the_series_can_be_chosen_again_after_one_that_lacks_the_op(db, serve, open_page):
    add_runs(db, [{"attention/dot": 100}] * 3)
    add_runs(db, [{"mlp/add": 50}], device_kind="TPU v5")
    page = open_page(serve(db.path) + "history?op=attention/dot")
    choose(page, "Series", "2: 1 x TPU v5, trace, basis execution or repeat (1 run)")
    assert "attention/dot" in page.get_by_test_id("stAlertContentError").inner_text()
    choose(page, "Series", "1: 1 x TPU v4, trace, basis execution or repeat (3 runs)")
    assert column(page, "name") == ["r2", "r1", "r0"]
    fill(page, "Find", "nothing like it")
    assert page.get_by_role("combobox", name="Series").is_visible()


def test_history_follows_other_values_and_shows_a_range_of_commits(db, serve, open_page):
    for day in range(10):
        trace = training(matmul(inner=1024 if day < 5 else 2048), gap=10 + day % 2, day=day)
        jobs.store(db, trace, f"r{day}", model="gpt", labels={"git_commit": f"{day}abcdef0"})
    page = open_page(serve(db.path) + "history")
    choose(page, "Value", "Idle time")
    assert column(page, "idle time")[:2] == ["11.0 µs", "10.0 µs"]
    choose(page, "Value", "FLOPs")
    assert page.get_by_text("Shift at r5: 2.15 GFLOP to 4.29 GFLOP").is_visible()
    assert column(page, "began at")[4] == "5abcdef"
    chart = page.get_by_test_id("stVegaLiteChart")
    assert chart.get_by_text("FLOPs per step (GFLOP)").is_visible()
    assert chart.get_by_text("5abcdef", exact=True).is_visible()


def test_the_matrix_has_models_by_device_and_leads_to_runs(ledger, url, open_page):
    page = open_page(f"{url}compare")
    press(page, "Matrix")
    cells = {row["model"]: row["TPU v4"] for row in grid_rows(page, "matrix")}
    assert cells == {"gpt": "1.41 ms", "matmul": "808 µs", "(none)": ""}
    choose(page, "With the label", "size=26")
    click(page, grid(page, "matrix").get_by_role("link", name="140 µs"))
    assert parameters(page) == {"run": [reference(ledger, SMALL)]}


def test_history_follows_a_part_that_is_linked_or_found(url, open_page):
    page = open_page(f"{url}history?model=gpt&op=mlp/add")
    assert page.get_by_text("No lasting shift").is_visible()
    assert {float(row["value_us"]) for row in exported(page)} == {599, 600}

    fill(page, "Find", "ATTEN")
    assert parameters(page) == {"model": ["gpt"], "op": ["attention/dot"], "find": ["ATTEN"]}
    fill(page, "Find", "jit(f)/mlp/add")  # as the page prints it
    assert parameters(page)["op"] == ["mlp/add"]
    fill(page, "Find", "nothing like it")
    assert "no op whose name holds" in page.get_by_test_id("stAlert").inner_text()

    press(page, "scope")
    assert parameters(page) == {"model": ["gpt"], "scope": ["attention"]}
    reload(page)
    assert page.get_by_text("401 µs to 801 µs").is_visible()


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
    assert diff_columns.bars(db.diff("r0", "r1").table, 2) == [
        ("jit(f)/b/dot", 50),
        ("jit(f)/a/dot", -30),
        ("2 more changes", 3),
    ]
