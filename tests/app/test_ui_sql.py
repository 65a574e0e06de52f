"""The `ui` command and the SQL page, in Chromium."""

import signal
import socket
import subprocess
import sys
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import pytest

import opledger
from opledger.data import cookbook
from support import jobs
from support.browser import (
    choose,
    click,
    downloaded,
    free_port,
    grid_cells,
    grid_rows,
    parameters,
    reference,
    serving,
    settle,
    sort_by,
)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    db = opledger.connect(tmp_path_factory.mktemp("sql") / "ledger.duckdb")
    jobs.store(db, jobs.tpu_job(), "tpu", model="matmul")
    jobs.store(db, jobs.gpu_job(), "gpu", model="gemm")
    with serving(db.path) as url:
        yield url + "sql"


def run(page, text):
    page.get_by_role("textbox", name="Query").fill(text)
    click(page, page.get_by_role("button", name="Run"))


def test_a_query_is_run_sorted_exported_and_kept_in_the_url(app, open_page):
    page = open_page(app)
    assert {row["name"] for row in grid_rows(page)} == {"tpu", "gpu"}
    assert page.get_by_text("Limits: 30 s").is_visible()
    page.get_by_role("textbox", name="Query").fill(
        "SELECT '=' || name AS n, -1500.50 AS n FROM runs"
    )
    page.keyboard.press("Control+Enter")
    settle(page)
    sort_by(page, "n")
    sort_by(page, "n")
    expected = (["n", "n (2)"], [["=tpu", "-1,500.50"], ["=gpu", "-1,500.50"]])
    assert grid_cells(page) == grid_cells(open_page(page.url)) == expected
    export = page.get_by_role("button", name="Export CSV")
    assert downloaded(page, export) == "n,n (2)\n'=tpu,-1500.50\n'=gpu,-1500.50\n"


def test_a_sort_does_not_outlast_its_query(app, open_page):
    page = open_page(app)
    run(page, "SELECT name FROM runs")
    sort_by(page, "name")
    run(page, "SELECT name FROM runs ORDER BY name DESC")
    assert grid_cells(page)[1] == [["tpu"], ["gpu"]]


def test_a_diff_of_an_unknown_run_names_it(app, open_page):
    page = open_page(app)
    run(page, "FROM op_diff('nope', 'gpu')")
    assert 'There is no run "nope"' in page.get_by_test_id("stAlert").inner_text()


def test_a_chart_stays_open_is_in_the_url_and_adds_nothing_up(app, open_page):
    page = open_page(app)
    run(page, "FROM (VALUES ('a', 1, 10), ('a', 2, 30), ('b', 3, 20)) AS t(label, x, y)")
    click(page, page.get_by_role("tab", name="Chart"))
    choose(page, "Value", "y")
    for each in (page, open_page(page.url)):
        bars = each.locator(".mark-rect path")
        bars.nth(2).wait_for()
        boxes = [bar.bounding_box() for bar in bars.all()]
        assert len({box["y"] for box in boxes}) == 3
        widths = [box["width"] / boxes[0]["width"] for box in boxes]
        assert widths == pytest.approx([1, 3, 2], abs=0.05)


def test_the_query_and_a_draft_outlast_a_visit_to_another_page(app, open_page):
    page = open_page(app)
    run(page, "SELECT 7 AS seven")
    page.get_by_role("textbox", name="Query").fill("SELECT 8 AS unfinished")
    for title in ("Runs", "SQL"):
        click(page, page.get_by_role("link", name=title, exact=True))
    assert parameters(page) == {"query": ["SELECT 7 AS seven"]}
    assert grid_rows(page) == [{"seven": "7"}]
    assert page.get_by_role("textbox", name="Query").input_value() == "SELECT 8 AS unfinished"


def test_a_stopped_query_says_so(app, open_page):
    page = open_page(app)
    page.get_by_role("textbox", name="Query").fill("SELECT sleep_ms(25000)")
    page.get_by_role("button", name="Run").click()
    page.get_by_text("Running for").wait_for()
    assert not page.get_by_text("Stopped.").is_visible()
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped.").wait_for()
    assert not page.get_by_text("Running for").is_visible()


def test_the_schema_and_examples_are_at_hand(app, open_page):
    page = open_page(app)
    assert page.locator("code", has_text="step_basis").first.is_visible()
    recipe = cookbook.recipes()[0]
    page.get_by_role("tab", name="Examples").click()
    page.get_by_role("button", name=recipe.title).click()
    settle(page)
    assert page.get_by_role("textbox", name="Query").input_value() == recipe.sql
    assert parameters(page)["query"] == [recipe.sql]
    assert {row["model"] for row in grid_rows(page)} >= {"matmul"}


def test_odd_results_and_bad_queries_are_explained(app, open_page):
    page = open_page(f"{app}?{urlencode({'query': 'FROM test_all_types()'})}")
    assert len(grid_rows(page)) == 3
    for text, message in (
        ("FROM runs WHERE false", "0 rows"),
        ("FROM range(20000)", "cut at 10,000 rows"),
        ("SELECT nmae FROM runs", "There is no column"),
        ("SELECT FROM WHERE", "Parser Error"),
        ("DROP VIEW runs", "read-only: DROP"),
        ("FROM read_csv('absent.csv')", "cannot use files"),
        ("SELECT error('**bold** <b>b</b>')", "Error: **bold** <b>b</b>"),
    ):
        run(page, text)
        assert message in page.inner_text("body").replace("\u2060", ""), text


def test_the_command_prints_a_runs_url(db, serve):
    jobs.store(db, jobs.tpu_job(), "a b")
    url = urlsplit(serve(db.path, "latest"))
    assert (url.hostname, url.path, url.query) == (
        "127.0.0.1",
        "/ops",
        urlencode({"run": reference(db, "a b")}),
    )


def test_ctrl_c_stops_the_app_without_an_error(db):
    command = ["ui", "--no-browser", "--db", db.path, "--port", str(free_port())]
    with subprocess.Popen(
        [sys.executable, "-m", "opledger", *command],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    ) as server:
        urlopen(server.stdout.readline().decode().strip()).close()
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0


def test_the_command_refuses_a_busy_port_and_an_unknown_run(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in cli("ui", "--port", taken.getsockname()[1], status=2).stderr
    refusal = cli("ui", "nope", "--no-browser", status=2).stderr
    assert "run" in refusal
    assert "Traceback" not in refusal
