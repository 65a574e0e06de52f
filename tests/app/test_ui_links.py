"""A link shows what its sender saw, whatever led there and whatever was renamed since."""

import random
import shutil

import pytest

import opledger
from support import jobs
from support.browser import (
    choose,
    click,
    column,
    downloaded,
    fill,
    parameters,
    reference,
    serving,
    settle,
    sort_by,
)
from support.economy import rounds

VIEW = """main => ({
    tab: main.querySelector('[role="tab"][aria-selected="true"]')?.textContent,
    inputs: [...main.querySelectorAll("input")]
        .map(each => each.type == "checkbox" ? each.checked : each.value),
    lines: main.innerText.split("\\n").sort(),  // a chart that is updated keeps its old order
})"""


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("links") / "ledger.duckdb")
    jobs.store(db, jobs.gpu_job(80), "old", model="conv")
    jobs.store(db, jobs.gpu_job(300, day=1), "new", model="conv")
    return db


@pytest.fixture(scope="module")
def url(ledger):
    with serving(ledger.path) as address:
        yield address


def view(page):
    """All that the page reads, its tables' sorts and rows included."""
    tables = page.locator("table[data-grid]").evaluate_all(
        "all => all.map(each => [each.innerText, each.querySelector('[aria-sort]')?.outerHTML.split('>')[0]])"
    )
    return page.get_by_test_id("stMainBlockContainer").evaluate(VIEW), tables


def exports(page):
    return [downloaded(page, each) for each in page.get_by_role("button", name="Export CSV").all()]


def assert_opens_afresh(page, open_page):
    again = open_page(page.url)
    assert view(again) == view(page), page.url
    assert exports(again) == exports(page), page.url
    again.close()


def tab(page, title):
    click(page, page.get_by_role("tab", name=title, exact=True))


def act(page, chance):
    """Changes the tab, a filter or a sort."""
    main = page.get_by_test_id("stMainBlockContainer")
    offered = {
        "tab": main.locator('[role="tab"]:not([aria-selected="true"])'),
        "toggle": main.get_by_test_id("stCheckbox").locator("p"),
        "segment": main.get_by_test_id("stButtonGroup").get_by_text("scope", exact=True),
        "sort": main.locator("th > a"),
        "filter": main.get_by_role("textbox", name="Name", exact=True),
    }
    kind = chance.choice([kind for kind, each in offered.items() if each.count()])
    if kind == "filter":
        fill(page, "Name", chance.choice(["", "o", "mlp"]))
    else:
        click(page, chance.choice(offered[kind].all()[:7]))


@pytest.mark.parametrize(
    ("start", "seed"),
    [("ops?tab=Ops", 1), ("compare", 4), *rounds([], [("ops?tab=HLO", 2), ("ops?tab=Summary", 3)])],
)
def test_any_sequence_of_changes_is_in_the_url_and_back_undoes_each(url, open_page, start, seed):
    page, chance = open_page(url + start), random.Random(seed)
    seen = [(page.url, view(page))]
    for number in range(1, 9):
        act(page, chance)
        if page.url != seen[-1][0]:
            seen.append((page.url, view(page)))
        if number % 4 == 0:
            assert_opens_afresh(page, open_page)
    assert len(seen) > 4
    for earlier in seen[-2::-1]:
        page.go_back()
        settle(page)
        assert (page.url, view(page)) == earlier


def test_a_value_changed_on_another_tab_leaves_the_url(url, open_page):
    page = open_page(url + "ops?tab=Ops")
    click(page, page.get_by_text("Include idle"))
    fill(page, "Name", "mlp")
    tab(page, "Summary")
    click(page, page.get_by_text("Include idle"))
    tab(page, "Kernels")
    fill(page, "Name", "")
    sort_by(page, "occurrences", "kernel")
    assert parameters(page).keys() == {"run", "tab", "kernel_sort", "kernel_descending"}
    assert_opens_afresh(page, open_page)
    tab(page, "Ops")
    assert "IDLE" in column(page, "op name")


def test_text_that_is_typed_just_before_a_click_counts(url, open_page):
    page = open_page(url + "ops?tab=Ops")
    page.get_by_role("textbox", name="Name", exact=True).fill("mlp")
    tab(page, "HLO")
    assert (parameters(page)["name"], parameters(page)["tab"]) == (["mlp"], ["HLO"])
    assert_opens_afresh(page, open_page)


def test_a_link_survives_a_rename_and_never_shows_another_run(ledger, db, serve, open_page):
    shutil.copy(ledger.path, db.path)
    address = serve(db.path)
    page = open_page(address + "ops?run=new")
    choose(page, "Run", "old")
    by_name = ("compare?base=old&run=new", "compare?mode=many&runs=old&runs=new")
    sent = [page.url, *(open_page(address + path).url for path in by_name)]
    db.label("old", name="renamed")
    jobs.store(db, jobs.tpu_job(), "old")
    for link in sent:
        named = [value for values in parameters(open_page(link)).values() for value in values]
        assert reference(db, "renamed") in named
        assert reference(db, "old") not in named
    db.remove("renamed")
    assert open_page(sent[0]).get_by_text("names, old, is not in this warehouse").is_visible()


@pytest.mark.parametrize("path", ["ops?run=latest", "compare?base=old&run=new", "history"])
def test_a_link_that_the_app_rewrites_is_one_step_of_history(url, open_page, path):
    page = open_page(url + "sql")
    page.goto(url + path)
    page.locator("table[data-grid]").first.wait_for()
    settle(page, 800)
    assert page.url != url + path
    page.go_back()
    assert page.url == url + "sql"


def test_a_view_that_back_brings_up_is_rewritten_in_its_place(ledger, db, serve, open_page):
    shutil.copy(ledger.path, db.path)
    page = open_page(serve(db.path) + "ops?run=old")
    choose(page, "Run", "new")
    db.label("old", name="renamed")
    page.mouse.click(900, 20)  # which changes nothing
    page.go_back()
    settle(page, 800)
    assert parameters(page) == {"run": [reference(db, "renamed")]}
    page.go_forward()
    settle(page)
    assert parameters(page) == {"run": [reference(db, "new")]}
