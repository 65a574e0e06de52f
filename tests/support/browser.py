"""Serves the app on a warehouse, and drives it in Chromium.

    def test_page(serve, open_page, db_path):
        page = open_page(serve(db_path) + "ops?run=latest&tab=Ops")
        click(page, page.get_by_text("Include idle"))
        assert grid_rows(page)[0]["op name"] == ...

To share one server between a module's tests, use `serving` in a fixture of that scope.
"""

import csv
import io
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest

_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
_TIMEOUT_MS = 30_000

# Until the server answers a click, the page still looks like one whose run has finished.
_WATCH_REQUESTS = """{
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) {
        window.unanswered = true;
        this.addEventListener("message", () => { window.unanswered = false; }, {once: true});
        return send.call(this, message);
    };
}"""

# A click starts its run a moment later, and a chart follows its data a moment later. So the
# page must stay idle and unchanged for a while. That is counted in the page's own ticks: on a busy
# machine the clock runs on while the page does not.
_SETTLE = """async ([quiet, limit]) => {
    const start = performance.now(), tick = 20;
    let shown;
    for (let waited = 0; waited < quiet; waited += tick) {
        if (performance.now() - start > limit) throw new Error("The app did not finish its run.");
        await new Promise(done => setTimeout(done, tick));
        const idle = document.querySelector(
            '[data-test-script-state="notRunning"][data-test-connection-state="CONNECTED"]');
        const loading = document.querySelector('[data-testid*="Skeleton"], [data-stale="true"]');
        const before = shown;
        shown = document.body.textContent;
        if (!idle || loading || window.unanswered || shown !== before) waited = 0;
    }
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(db_path, *arguments, env=None):
    """Runs `opledger ui` and gives the URL that it printed, which without RUN ends in a slash."""
    command = [sys.executable, "-m", "opledger", "ui", "--no-browser", "--db", str(db_path)]
    with subprocess.Popen(
        [*command, "--port", str(free_port()), *arguments],
        env=os.environ | (env or {}),
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://"), "the app did not start"
            yield url
        finally:
            server.kill()


@contextmanager
def launched():
    """Chromium. Without it the test is skipped, except in CI."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser")  # the quickest first
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser,
    ):
        yield browser


def new_page(browser, url, *, dark=False):
    """A laptop's window on `url`, once the app has drawn it."""
    page = browser.new_page(
        viewport={"width": 1280, "height": 800}, color_scheme="dark" if dark else "light"
    )
    page.set_default_timeout(_TIMEOUT_MS)
    page.add_init_script(_WATCH_REQUESTS)
    page.goto(url)
    page.get_by_test_id("stElementContainer").first.wait_for(state="attached")
    settle(page)
    return page


def settle(page, quiet_ms=400):
    """Waits until the app has finished a run, and fails if it shows an exception."""
    page.evaluate(_SETTLE, [quiet_ms, _TIMEOUT_MS])
    assert page.get_by_test_id("stException").all_inner_texts() == []


def grid(page, key=""):
    """The table that the page drew under this key."""
    return page.locator(f'table[data-grid="{key}"]')


def drawing(page, key):
    """The chart that the page drew under this key, from a description in api/display."""
    return page.locator(f'[data-chart="chart {key}"]')


def grid_cells(page, key=""):
    """A table's headings and rows, as they read."""
    headings, *rows = grid(page, key).evaluate(
        """table => [...table.rows].map(row => [...row.cells]
            .filter(cell => cell.querySelector("a, span")).map(cell => cell.textContent))"""
    )
    return headings, rows


def grid_rows(page, key=""):
    """The same rows, each as a dict by heading."""
    headings, rows = grid_cells(page, key)
    return [dict(zip(headings, row, strict=True)) for row in rows]


def column(page, heading, key=""):
    return [row[heading] for row in grid_rows(page, key)]


def click(page, locator):
    locator.click()
    settle(page)


def sort_by(page, heading, key=""):
    click(page, grid(page, key).locator("thead").get_by_text(heading, exact=True))


def fill(page, label, text):
    page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def choose(page, label, option):
    """Picks from a list, whether it takes one choice or several."""
    page.get_by_role("combobox", name=re.compile(f"{re.escape(label)}$")).click()
    click(page, page.get_by_role("option", name=option, exact=True))


def parameters(page):
    return parse_qs(urlsplit(page.url).query)


def reference(db, name):
    """A run as the app's links name it."""
    return f"{name}~{db.run(name).run_id}"


def exported(page, key=""):
    """The rows of a table's CSV file."""
    text = downloaded(page, page.locator(f".st-key-export_{key}").get_by_role("button"))
    return list(csv.DictReader(io.StringIO(text)))


def downloaded(page, button):
    """Clicks a download button and returns the file's text."""
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text("utf-8")


@pytest.fixture(scope="session")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def serve():
    """`serving`, until the test ends."""
    with ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(serving(*arguments, **options))


@pytest.fixture
def open_page(chromium):
    """`new_page`. The test fails if it leaves an exception on a page."""
    pages = []

    def open(url, *, dark=False):
        pages.append(new_page(chromium, url, dark=dark))
        return pages[-1]

    yield open
    shown = []
    for page in pages:
        if not page.is_closed():
            shown += page.get_by_test_id("stException").all_inner_texts()
            page.close()
    assert shown == []
