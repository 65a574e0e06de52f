"""HTML pages and notebook cells, as a browser draws them."""

import zipfile

import pytest

import opledger
from support import jobs, reports
from support.histories import add_runs
from support.work import matmul, training

HOSTILE = "<img src=x onerror=alert(1)>\"'<b>&lt $x$"


@pytest.fixture(scope="module")
def db_path(tmp_path_factory):
    """`base`, and a run whose head is slower. Every name that a user chooses looks like markup."""
    db = opledger.connect(tmp_path_factory.mktemp("pages") / "ledger.duckdb")
    for day, name in enumerate(("base", "new")):
        head = matmul("head", 100 + 400 * day, inner=1024 << day, op_name=f"jit(f)/{HOSTILE}/dot")
        small = [matmul(f"small{n}", 2 + day, inner=256) for n in range(20)]
        trace = training(head, *small, gap=60, doing=HOSTILE, memory=(10**9, 9 * 10**9), day=day)
        jobs.store(db, trace, name, model=HOSTILE, labels={HOSTILE: HOSTILE + name})
    db.label("new", name=f"</title></style><script>document.write(1)</script>{HOSTILE}")
    return db.path


@pytest.fixture
def draw(chromium):
    """Opens HTML with the network off. The test fails if it asks for anything, or holds a script."""
    with chromium.new_context(offline=True, viewport={"width": 1280, "height": 800}) as context:
        asked = []
        context.on("request", lambda request: asked.append(request.url))

        def open(html, scheme="light"):
            page = context.new_page()
            page.emulate_media(color_scheme=scheme)
            page.set_content(html)
            assert page.locator("script, img, link, [onerror]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 1280
            return page

        yield open
    assert asked == []


def widths(boxes):
    return [box.bounding_box()["width"] for box in boxes.all()]


def test_the_name_or_the_flag_chooses_a_page(db, cli, tmp_path):
    cli("export", "base", "--to", "a.HTML")
    cli("export", "base", "--to", "b.txt", "--as", "html")
    page = (tmp_path / "a.HTML").read_bytes()
    assert page.startswith(b"<!doctype html>") and page.isascii()
    assert (tmp_path / "b.txt").read_bytes() == page
    assert zipfile.is_zipfile(db.export("base", tmp_path / "c.html", format="run"))


def test_only_diff_prints_html(cli):
    assert "'html' is not one of" in cli("ops", "--format", "html", status=2).stderr


def test_a_runs_page_draws_offline_and_keeps_names_as_text(db, draw, tmp_path):
    page = draw(db.export("latest", tmp_path / "run.html").read_text())

    assert page.title() == page.locator("h1").inner_text() == db.run().name
    assert page.locator(".tile b").all_inner_texts() == ["620 µs", "8.82%", "1 GB"]
    matmuls, idle = widths(page.locator(".stack div"))[:2]
    assert matmuls / idle == pytest.approx(560 / 60, rel=0.05)
    assert f"{HOSTILE}/dot runs at" in page.locator(".card").first.inner_text()
    assert page.get_by_role("cell", name=f"jit(f)/{HOSTILE}/dot", exact=True).count() == 2
    assert "6 more ops." in page.inner_text("body")


def test_a_runs_page_has_a_bar_for_each_step(db, draw):
    page = draw(db.show("base")._repr_html_())
    steps = db.sql("FROM steps JOIN runs USING (run_id) WHERE name = 'base' ORDER BY step")
    assert page.locator(".step > span").all_inner_texts() == list(map(str, steps["step"]))
    matmuls, idle = (box.bounding_box()["height"] for box in page.locator(".step i").all()[:2])
    assert matmuls / idle == pytest.approx(140 / 60, rel=0.05)


def test_the_roofline_puts_an_op_where_its_work_says(db, draw):
    page = draw(db.show("base")._repr_html_())
    dot = page.locator("circle").first
    assert HOSTILE in dot.text_content()

    def along(axis, low, high):
        """How far the dot is from one label to the next."""
        ends = [
            float(page.locator(f'text:text-is("{t}")').get_attribute(axis)) for t in (low, high)
        ]
        return (float(dot.get_attribute(f"c{axis}")) - ends[0]) / (ends[1] - ends[0])

    # 2.15 GFLOP on 6.29 MB in 100 µs: 341 FLOPs per byte, and 21.5 TFLOP/s.
    assert along("x", "100", "1,000") == pytest.approx(0.533, abs=0.01)
    assert along("y", "10 TFLOP/s", "100 TFLOP/s") == pytest.approx(0.332, abs=0.05)
    assert page.locator("polyline.roof").count() == 1


def test_a_diffs_page_draws_offline_and_its_bars_add_up(cli, draw):
    page = draw(cli("diff", "base", "latest", "--format", "html", "--top", 3).stdout)

    assert page.locator("h1").inner_text().startswith("Slower: 200 µs → 620 µs per step")
    assert page.locator(".card").first.inner_text().startswith("Cause: shape in <img src=x")
    waterfall, classes = page.locator(".bars").all()
    *changes, net = widths(waterfall.locator(".track i:not(.zero)"))
    assert changes[0] / net == pytest.approx(400 / 420, rel=0.01)
    assert waterfall.inner_text().split("\n")[-4:] == [
        *("11 more changes", "+11.0 µs", "Net change of the whole run", "+420 µs"),
    ]
    before, after = widths(classes.locator(".stack"))
    assert before / after == pytest.approx(200 / 620, rel=0.01)
    assert "19 more rows make up +18.0 µs." in page.inner_text("body")
    assert page.get_by_role("cell", name=HOSTILE + "new", exact=True).count() == 1


def test_a_page_follows_the_readers_theme(db, draw, tmp_path):
    html = db.export("base", tmp_path / "run.html").read_text()
    light, dark = (
        draw(html, scheme).locator("svg text").first.evaluate("e => getComputedStyle(e).fill")
        for scheme in ("light", "dark")
    )
    assert (light, dark) == ("rgb(0, 0, 0)", "rgb(255, 255, 255)")


def test_cells_say_their_result_and_leave_the_notebook_alone(db, draw):
    results = {
        db.run().run_id: db.run(),
        "Where a step goes": db.show(),
        "Slower: 200 µs → 620 µs": db.diff("base", "latest"),
        "Failed: </title>": db.check(against="base"),
        "3.10x slower": db.compare("base", "latest"),
        "too short to judge": db.history(HOSTILE),
    }
    own = "<main><h1>a</h1><p class='quiet card'>b</p><table><tr><td>c</table><svg></svg></main>"
    looks = """() => [...document.querySelectorAll("html, body, main *")].map(each => {
        const {font, color, margin, padding, border, opacity, display} = getComputedStyle(each);
        return [font, color, margin, padding, border, opacity, display];
    })"""
    page = draw(own + "".join(result._repr_html_() for result in results.values()))

    for wanted, cell in zip(results, page.locator(".opledger").all_inner_texts(), strict=True):
        assert wanted in cell and HOSTILE in cell
    assert page.evaluate(looks) == draw(own).evaluate(looks)


def test_the_overview_prints_as_show_does(db, cli):
    assert str(db.show("base")).startswith(cli("show", "base", env={"COLUMNS": "100"}).stdout[:-1])


class TestOwnWarehouse:
    @pytest.fixture
    def db_path(self, tmp_path):
        return tmp_path / "ledger.duckdb"

    def test_a_history_marks_its_shift(self, db, draw):
        add_runs(db, [100] * 5 + [150] * 5)
        page = draw(db.history("gpt")._repr_html_())
        heights = [float(dot.get_attribute("cy")) for dot in page.locator("circle").all()]
        assert heights == [heights[0]] * 5 + [heights[5]] * 5 and heights[5] < heights[0]
        assert "Shift at r5: 100 µs to 150 µs" in page.inner_text("body")

    def test_gaps_are_in_the_waterfall_of_a_period(self, db):
        for name, gap in (("fed", 10), ("starved", 900)):
            jobs.store(db, training(matmul(), gap=gap, annotate=False, steps=8), name)
        html = db.diff("fed", "starved")._repr_html_()
        assert "+890 µs" in html.partition("Net change")[2].partition("<h2>")[0]

    def test_a_report_has_no_empty_charts(self, db):
        reports.store(db, "blade")
        html = db.show()._repr_html_().partition("</style>")[2]
        assert "Prune" in html and "2.00x faster" in html
        assert [word for word in ("Unknown", "Roofline", "Findings", "stack") if word in html] == []
