"""Times each page of the app in Chromium, on 200 runs whose newest two have 20,000 distinct ops.

    python tests/benchmarks/app.py FOLDER [--repeats N] [--only PAGE...]

FOLDER caches the warehouses. The server is started once, and every time is taken in the browser.

First draw: from the start of loading the page's URL until the script has ended, a table has rows
or a timeline its axis, and every chart has marks. The browser has the app's scripts cached, and the
server has shown the page before, but its cache of query results is emptied each time.

Filter: from the key press or click until the script has ended and a table's rows are the new ones.

Charts: the first draw of the steps' bars and of timelines, on a GPU run of a million kernels in
five steps and a TPU run of three million events. A zoom is timed from the end of the drag.

The first visit, which also pays for the server's imports and the browser's downloads, is listed
apart. The exit status is 1 if a median misses its target.
"""

import argparse
import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import captures
import fleets
import measure
import shapes

import opledger
from support import browser

RUNS, LARGE_RUNS, OPS, LARGE_OPS = 200, 2, 2_000, 20_000
DRAW_TARGET, FILTER_TARGET, CHART_TARGET = 2.0, 1.0, 1.5
_SQL = "SELECT op_name, self_time_us FROM framework_op_stats JOIN runs USING (run_id) "


@dataclass(frozen=True)
class Case:
    """Typing `text` in the field `label` must bring `answer` onto the first row of a table."""

    path: str
    label: str
    text: str
    answer: str
    button: str | None = None
    tab: str | None = None
    """Where the field is, if the page has none at first."""


CASES = {
    "runs": Case("", "Search", "run-17", "run-17"),
    "overview": Case("ops", "Name", "layer_77/", "layer_77/", tab="Ops"),
    "ops": Case("ops?tab=Ops", "Name", "layer_77/", "layer_77/"),
    "compare": Case("compare", "Name", "layer_77/", "layer_77/"),
    "history": Case("history?model=gpt&op=decoder/layer_0/mlp/up/add", "Find", "layer_77/", ""),
    "sql": Case(
        "sql",
        "Query",
        _SQL + "WHERE name = 'run-199' AND op_name LIKE '%layer_77/%' ORDER BY 2 DESC",
        "layer_77/",
        button="Run",
    ),
}

CHARTS = {
    "steps, GPU": "ops?run=gpu&tab=Steps",
    "steps, TPU": "ops?run=tpu&tab=Steps",
    "a step's timeline, GPU": "ops?run=gpu&tab=Timeline",
    "a finding's timeline, TPU": "ops?run=tpu&tab=Timeline&finding=1",
    "whole timeline, GPU": "ops?run=gpu&tab=Timeline&whole=true",
    "whole timeline, TPU": "ops?run=tpu&tab=Timeline&whole=true",
    "a diff's two timelines": "compare?base=tpu&run=gpu",
}

# Installed before the page's own scripts. It notes when the page first looks finished.
_WATCH = """
const firstRows = () => [...document.querySelectorAll('[data-testid="stBidiComponentIsolated"]')]
    .map(host => host.shadowRoot?.querySelector("tbody tr, .axis")?.textContent).filter(Boolean);
const isDrawn = () => document.querySelector('[data-test-script-state="notRunning"]')
    && firstRows().length
    && !document.querySelector('[data-testid*="Skeleton"]')
    && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')]
        .every(chart => !chart.checkVisibility() || chart.querySelector(".role-mark *, canvas"));
const when = test => new Promise(done => {
    const poll = () => test() ? done() : setTimeout(poll, 10);
    poll();
}).then(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))))  // and painted
    .then(() => performance.now());
when(isDrawn).then(now => window.drawnMs = now);
window.watchFilter = (event, answer) => addEventListener(event, start => {
    const before = firstRows();
    when(() => isDrawn() && firstRows().some(row => !before.includes(row) && row.includes(answer)))
        .then(now => window.filteredMs = now - start.timeStamp);
}, {once: true, capture: true});
"""


def ensure_warehouse(folder):
    path = folder / "app.duckdb"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / "app-partial.duckdb"
        partial.unlink(missing_ok=True)
        fleets.add_fleet(partial, RUNS - LARGE_RUNS, OPS, slower_from=RUNS // 2)
        fleets.add_fleet(partial, LARGE_RUNS, LARGE_OPS, first=RUNS - LARGE_RUNS)
        partial.rename(path)
    return path


def ensure_long_runs(folder):
    db = opledger.connect(folder / "long-runs.duckdb")
    db.ingest(shapes.ensure(folder, "kernels"), name="gpu")
    db.ingest(captures.ensure(folder, "tpu"), name="tpu")
    return db.path


def first_draw(page, address, warehouse):
    page.goto("about:blank")
    os.utime(warehouse)  # the app forgets its results when the file changes
    page.goto(address, wait_until="commit")
    drawn = page.wait_for_function("window.drawnMs", polling=200).json_value()
    browser.settle(page)
    return drawn / 1e3


def zoom(page):
    """The seconds to draw the middle half of the timeline, if the page has just one."""
    if page.locator(".axis").count() != 1:
        return None
    axis = page.locator(".axis").bounding_box()
    page.evaluate("watchFilter('pointerup', '')")
    page.mouse.move(axis["x"] + axis["width"] / 4, axis["y"] + 5)
    page.mouse.down()
    page.mouse.move(axis["x"] + axis["width"] * 3 / 4, axis["y"] + 5)
    page.mouse.up()
    return page.wait_for_function("window.filteredMs", polling=200).json_value() / 1e3


def time_charts(page, folder, repeats):
    """Prints their table, and gives the targets that are missed."""
    warehouse, rows, missed = ensure_long_runs(folder), [], []
    with browser.serving(warehouse) as url:
        for name, path in CHARTS.items():
            _, *later = (
                (first_draw(page, url + path, warehouse), zoom(page)) for _ in range(1 + repeats)
            )
            times = [each for each in zip(*later, strict=True) if all(each)]
            rows.append([name, *map(summary, times), ""][:3])
            if max(map(statistics.median, times)) >= CHART_TARGET:
                missed.append(f"{name} takes over {CHART_TARGET:g} s")
    measure.print_table(["Chart", "First draw", "Zoom"], rows)
    return missed


def visit(page, url, case, warehouse):
    """The seconds to the first draw, and to the filter's answer."""
    drawn = first_draw(page, url + case.path, warehouse)
    if case.tab:
        browser.click(page, page.get_by_role("tab", name=case.tab, exact=True))
    page.get_by_label(case.label, exact=True).locator("visible=true").first.fill(case.text)
    browser.settle(page)
    event = "pointerdown" if case.button else "keydown"
    page.evaluate("given => watchFilter(...given)", [event, case.answer])
    if case.button:
        page.get_by_role("button", name=case.button).click()
    else:
        page.keyboard.press("Enter")
    filtered = page.wait_for_function("window.filteredMs", polling=200).json_value()
    browser.settle(page)
    return drawn, filtered / 1e3


def summary(seconds):
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "charts"], default=[*CASES, "charts"])
    arguments = parser.parse_args()
    warehouse = ensure_warehouse(arguments.folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users have compiled bytecode
    rows, missed = [], []
    with browser.serving(warehouse) as url, browser.launched() as chromium:
        print(f"{measure.describe_machine('streamlit', 'duckdb')}, Chromium {chromium.version}")
        page = chromium.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(_WATCH)
        if "charts" in arguments.only:
            missed += time_charts(page, arguments.folder, arguments.repeats)
        for name in filter(CASES.get, arguments.only):
            first, *later = (
                visit(page, url, CASES[name], warehouse) for _ in range(1 + arguments.repeats)
            )
            draws, filters = zip(*later, strict=True)
            rows.append([name, summary(draws), summary(filters), f"{first[0]:.2f} s"])
            if statistics.median(draws) >= DRAW_TARGET:
                missed.append(f"{name} takes over {DRAW_TARGET:g} s to draw")
            if statistics.median(filters) >= FILTER_TARGET:
                missed.append(f"{name} takes over {FILTER_TARGET:g} s to filter")
    measure.print_table(["Page", "First draw", "Filter", "First visit"], rows)
    print(f"\nMedians of {arguments.repeats}, with the range.")
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
