"""A run's steps and its timeline, in Chromium."""

from pathlib import Path

import pytest

import opledger
from support import jobs
from support.browser import click, drawing, fill, grid_rows, parameters, serving, settle
from support.work import matmul, training

SAVING = Path(__file__).parents[1] / "data" / "h100" / "jax-saving.xplane.pb.xz"
HOSTILE = "<img src=x onerror=alert(1)>\"'"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """`saving` pauses for 30 ms in steps 3, 7 and 11, and its step 12 begins another cycle."""
    db = opledger.connect(tmp_path_factory.mktemp("steps") / "ledger.duckdb")
    db.ingest(SAVING, name="saving")
    head = matmul("head", op_name=f"jit(f)/{HOSTILE}")
    jobs.store(db, training(head, gap=300, doing=HOSTILE), "hostile")
    jobs.store(db, jobs.tpu_job(), "pruned")
    db.prune("pruned")
    with serving(db.path) as address:
        yield address


def test_a_slow_step_shows_what_the_usual_one_lacks(open_page, url):
    page = open_page(url + "ops?run=saving&tab=Steps")
    chart = drawing(page, "steps")
    heights = [bar.bounding_box()["height"] for bar in chart.locator(".step > div").all()]
    assert [step for step, height in enumerate(heights) if height > 5 * heights[1]] == [3, 7, 11]
    assert chart.locator(".left-out").get_attribute("data-step") == "12"
    assert "step 12, because part of it, or of its cycle" in chart.inner_text()

    click(page, chart.locator('[data-step="7"]'))
    first = grid_rows(page, "step_parts")[0]
    assert (first["name"], first["usual step"]) == ("save_checkpoint", "0")
    assert first["delta"] == "+30.1 ms"
    click(page, page.get_by_role("link", name="Its timeline"))
    assert page.get_by_text("Step 7: 37.5 ms").is_visible()
    click(page, page.get_by_role("button", name="Next"))
    assert drawing(page, "timeline").get_by_text("save_checkpoint").count() == 0
    fill(page, "Step", "99")
    assert page.get_by_text("saving has no step 99").is_visible()


def test_the_overview_has_phases_and_its_finding_leads_to_the_pause(open_page, url):
    page = open_page(url + "ops?run=saving")
    assert "backward 4.04 ms (67.0%)" in drawing(page, "phases").inner_text()
    click(page, page.get_by_role("link", name="On the timeline"))
    assert page.get_by_text("Step 3: 37.0 ms").is_visible()
    chart = drawing(page, "timeline")
    call, gap = (box.bounding_box() for box in chart.locator("i", has_text="save_checkpoint").all())
    assert call["y"] < gap["y"]
    assert (call["x"], call["width"]) == pytest.approx((gap["x"], gap["width"]), abs=3)
    assert "Highlighted: idle: annotation" in chart.inner_text()


def test_a_drag_zooms_in_and_an_op_opens_its_details(open_page, url):
    page = open_page(url + "ops?run=saving&tab=Timeline&step=3")
    lane = drawing(page, "timeline").locator(".device").bounding_box()
    page.mouse.move(lane["x"] + 0.02 * lane["width"], lane["y"] + 9)
    page.mouse.down()
    page.mouse.move(lane["x"] + 0.1 * lane["width"], lane["y"] + 9, steps=3)
    page.mouse.up()
    settle(page)
    assert "op" not in parameters(page)
    ends = list(map(float, parameters(page)["zoom"][0].split("_")))
    assert ends == pytest.approx([740, 3700], abs=50)

    op = drawing(page, "timeline").locator("[data-op]:not(:empty)").first
    name = op.get_attribute("data-op")
    click(page, op)
    assert page.locator(".st-key-op_name").inner_text().strip() == name
    page.keyboard.press("Escape")
    click(page, page.get_by_role("button", name="Zoom out"))
    assert "zoom" not in parameters(page)


@pytest.mark.parametrize("view", ["zoom=nan_5", "zoom=9_1", "step=1e99&finding=x&host=y"])
def test_names_stay_text_and_a_damaged_link_still_draws(open_page, url, view):
    chart = drawing(open_page(f"{url}ops?run=hostile&tab=Timeline&{view}"), "timeline")
    assert f"annotation: {HOSTILE}" in chart.inner_text()
    assert chart.locator("[data-op]").get_attribute("data-op") == f"jit(f)/{HOSTILE}"
    assert chart.locator("img").count() == 0


@pytest.mark.parametrize("path", ["ops?run=pruned&tab=Timeline", "compare?base=hostile&run=pruned"])
def test_a_pruned_run_says_why_it_has_no_timeline(open_page, url, path):
    assert open_page(url + path).get_by_text("as its events were pruned").is_visible()
