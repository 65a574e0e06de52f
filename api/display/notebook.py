"""Gives each result its look in a notebook."""

from ...sql.engine.displayed import as_html, as_text
from ...sql.store.runs import Run
from ..analysis.check import Check
from ..analysis.compare import Comparison
from ..analysis.diff import Diff
from ..analysis.history import History
from ..analysis.overview import Overview
from . import comparison, of_changes, of_run
from .blocks import Prose
from .pages import diff_page, parts, plots, run_page
from .pages.markup import Content, fragment, tag
from .texts import Terminal

_WIDTH = 100


@as_text.register(Overview)
def _overview_text(result: Overview) -> str:
    warnings = [Prose([f"Warning: {message}"]) for message in result.warnings]
    return Terminal(_WIDTH).draw([*of_run.summary(result), *warnings])


@as_html.register(Overview)
def _overview(result: Overview) -> str:
    return fragment(run_page.content(result))


@as_html.register(Run)
def _run(run: Run) -> str:
    """A Run is only a name and an id. It does not know its warehouse."""
    status = "" if run.status == "known" else f", {run.status}"
    about = f"Run {run.run_id}{status}. db.show({run.name!r}) gives its overview."
    return fragment(tag("div.card", tag("b", run.name), parts.quiet(about)))


@as_html.register(Diff)
def _diff(result: Diff) -> str:
    return fragment(diff_page.content(result, of_changes.TOP_ROWS))


@as_html.register(Check)
def _check(result: Check) -> str:
    tone = "" if result.verdict == "inconclusive" else ".good" if result.passed else ".bad"
    return fragment(
        tag(f"h1{tone}", of_changes.outcome(result)),
        parts.paragraphs(result.reasons),
        parts.warnings(result.warnings),
        parts.blocks(of_changes.check_grids(result)),
    )


@as_html.register(History)
def _history(result: History) -> str:
    runs, *rest = of_changes.history(result)
    known = [run for run in result.table.records() if run["value"] is not None]
    caption = "Each dot is a run, and an orange one an outlier. A red line is a shift."
    charts = [plots.history(known, result.unit), parts.quiet(caption)] if known else []
    return fragment(
        tag("h1", f"History of {result.subject}"),
        parts.warnings(result.warnings),
        charts,
        parts.blocks([*rest, runs._replace(title="Runs")]),
    )


@as_html.register(Comparison)
def _comparison(result: Comparison) -> str:
    rows: list[Content] = []
    for title, section in comparison.sections(result).items():
        if title:
            rows.append(tag("tr", tag("td.part", title, colspan=len(result.runs) + 1)))
        rows += [tag("tr", parts.text_cells([text or "" for text in row])) for row in section]
    return fragment(
        parts.warnings(result.warnings),
        parts.blocks(comparison.charts(result)),
        parts.table([tag("th"), [tag("th", run.name) for run in result.runs]], rows),
        parts.quiet(comparison.in_common(result)),
    )
