"""What the app patches in Streamlit and the browser still works the way that it assumes."""

import socket

import pytest
from streamlit import net_util
from streamlit.web.server import server_util

import opledger
from opledger.app.ui import patches
from support import jobs
from support.browser import serving, settle

COUNT_PUSHES = """() => {
    const ours = history.pushState;
    window.pushes = 0;
    history.pushState = (...entry) => { window.pushes++; ours(...entry); };
    return history.length;
}"""


@pytest.fixture(scope="module")
def url(chromium, tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("patches") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="gpt")
    with serving(db.path) as address:
        yield address


def test_a_foreign_origin_is_refused_without_a_call_to_the_network(monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError

    monkeypatch.setattr(socket, "socket", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    for name in ("get_internal_ip", "get_external_ip"):
        monkeypatch.setattr(net_util, name, getattr(net_util, name))  # to be put back afterwards
    patches.patch_server()
    assert not server_util.is_url_from_allowed_origins("http://elsewhere.invalid")
    assert attempts == []


def test_the_style_finds_its_element(url, open_page):
    page = open_page(url)
    main = page.get_by_test_id("stMainBlockContainer")
    assert main.evaluate("each => getComputedStyle(each).paddingLeft") == "32px"


def test_a_run_under_way_shows_in_the_page(url, open_page):
    page = open_page(url + "sql")
    assert page.locator(patches.RUNNING_SELECTOR).count() == 0
    page.get_by_role("textbox", name="Query").fill("SELECT sleep_ms(2000)")
    page.get_by_role("button", name="Run").click()
    page.locator(patches.RUNNING_SELECTOR).wait_for(state="attached")


def test_streamlits_several_pushes_make_one_step_of_history(url, open_page):
    page = open_page(url + "?search=tpu")
    before = page.evaluate(COUNT_PUSHES)
    page.get_by_role("link", name="History", exact=True).click()
    page.wait_for_url("**/history?*")
    settle(page, 800)
    assert page.evaluate("window.pushes") > 1
    assert page.evaluate("history.length") == before + 1
