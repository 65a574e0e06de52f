"""The Reports page: timings, placement, metrics and optimizations."""

import json

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours, phrases, tiles
from ....api.measure.optimize import report_of
from ....api.selects import one_run, reports
from ....api.tables import Table
from ....api.workbench import Workbench
from .. import charts, links, messages, pickers, state, tables, url, widgets
from . import reports_placement

_STATISTICS = {
    "Median": "median_ms",
    "Average": "mean_ms",
    "First": "first_ms",
    "Minimum": "min_ms",
    "Maximum": "max_ms",
    "Standard deviation": "stddev_ms",
}
_PHASES = {
    "compile": "Compilation",
    "load_uncached": "Load, uncached",
    "load": "Load, cached",
    "predict": "Prediction",
}
_TABS = {
    "timing_samples": "Timings",
    "op_placement": "Placement",
    "op_metrics": "Metrics",
    "optimizations": "Optimizations",
    "optimization_totals": "Optimizations",
}
_MOST_SAMPLES = 5000
_RUN_COLOURS = [colours.BLUE, colours.ORANGE, colours.GREEN, colours.PURPLE, colours.PINK]


def render() -> None:
    held: dict[str, set[str]] = {}
    for run_id, view in state.table(reports.HOLDERS).rows:
        held.setdefault(run_id, set()).add(_TABS[view])
    if not held:
        st.info(
            "No run holds a report yet. The Runs page takes those of TVM, Xcode and PAI-Blade. "
            "Benchmarks, plans and optimizations that opledger makes appear here too."
        )
        return
    newest = next(row["run_id"] for row in state.runs() if row["run_id"] in held)
    picker, others = st.columns(2)
    with picker:
        run = pickers.pick_run("Run", "run", newest, held)
    with others:
        beside = [each for each in pickers.pick_runs("Beside", "beside", among=held) if each != run]
    st.text(phrases.identity(state.facts(run)))
    messages.warnings(state.read(Workbench.warnings, run, *beside))
    sections = {
        "Optimizations": _optimizations,
        "Placement": reports_placement.render,
        "Timings": _timings,
        "Metrics": _metrics,
    }
    chosen = [run, *beside]
    titles = [title for each in chosen for title in sections if title in held[each.run_id]]
    title, place = url.tabs(list(dict.fromkeys(titles)))
    with place:
        if lacking := [each.name for each in chosen if title not in held[each.run_id]]:
            messages.info(f"Left out, for lack of {title.lower()}: {', '.join(lacking)}.")
        sections[title]([each for each in chosen if each.name not in lacking])


def _timings(runs: list[Run]) -> None:
    statistic = _STATISTICS[url.segments("Statistic", "statistic", list(_STATISTICS))]
    query = reports.timings([run.run_id for run in runs], statistic)
    table = state.table(query)
    with st.container(horizontal=True):
        for row in table.records():
            if row["name"] == runs[0].name:
                title = messages.as_text(_PHASES.get(row["phase"], row["phase"]))
                st.metric(title, cells.readable("time_ms", row[statistic]) or None, border=True)
    rest = [column for column in table.columns[1:-1] if column not in ("phase", statistic)]
    look = tables.Look(
        ["name", "phase", statistic, "ratio", *rest] if runs[1:] else ["phase", statistic, *rest],
        texts={"ratio": lambda row: phrases.speed(row["ratio"] and 1 / row["ratio"])},
        headings={"name": "run", "ratio": f"against {runs[0].name}"},
    )
    tables.of_rows("timings", table, look, export=f"{runs[0].name}-timings", query=query)
    _predictions(runs)


def _predictions(runs: list[Run]) -> None:
    query = reports.of_runs("timing_samples", [run.run_id for run in runs], "sample")
    points = [row for row in state.table(query).records() if row["phase"] == "predict"]
    if len(points) < 2:
        return
    if len(shown := [point for point in points if point["sample"] < _MOST_SAMPLES]) < len(points):
        st.caption(f"The first {_MOST_SAMPLES:,} predictions.")
    unit, size = widgets.time_unit(1000 * point["time_ms"] for point in points)
    legend = alt.Legend(title=None, orient="top") if runs[1:] else None
    palette = alt.Scale(domain=[run.name for run in runs], range=_RUN_COLOURS)
    chart = alt.Chart(height=240).mark_circle(size=30)
    charts.draw(
        chart.encode(
            x=alt.X("sample:Q", title="prediction"),
            y=alt.Y("time:Q", title=unit),
            color=alt.Color("run:N", scale=palette, legend=legend),
        ),
        [
            {"run": p["run"], "sample": p["sample"], "time": 1e3 * p["time_ms"] / size}
            for p in shown
        ],
    )


def _metrics(runs: list[Run]) -> None:
    """An op a row, and a column for each metric of each run."""
    ids = [run.run_id for run in runs]
    query = reports.of_runs("op_metrics", ids, "metric, value DESC, op_name")
    by_op: dict[str, dict[str, object]] = {}
    metrics: dict[str, dict[str, None]] = {}
    for row in state.table(query).records():
        unit = {"duration": "_us", "percent": "_pct"}.get(row["kind"], " ")
        column = (f"{row['run']}: " if len(runs) > 1 else "") + row["metric"] + unit
        value = row["text"] if row["kind"] == "text" else row["value"]
        if row["kind"] == "count" and value is not None and abs(value) < 1 << 53:
            value = round(value)
        by_op.setdefault(row["op_name"], {})[column] = value
        metrics.setdefault(row["metric"], {})[column] = None
    columns = [column for of_runs in metrics.values() for column in of_runs]
    rows = [(op, *map(values.get, columns)) for op, values in by_op.items()]
    table = Table(["op_name", *columns], list(rows))
    tables.of_rows("metrics", table, tables.Look(height=13), export=f"{runs[0].name}-metrics")
    with st.container(horizontal=True, vertical_alignment="center"):
        links.link("ops", "The run's ops", {"run": links.reference(runs[0]), "tab": "Ops"})
        widgets.show_sql(query, "metrics")


def _optimizations(runs: list[Run]) -> None:
    for run in runs:
        if len(runs) > 1:
            st.text(run.name)
        totals = state.table(one_run.rows("optimization_totals", run.run_id)).records()
        widgets.tiles(tiles.of_optimization(totals))
        query = one_run.rows("optimizations", run.run_id)
        table = state.table(query)
        look = tables.Look(table.columns[1:], "optimizations")
        key = f"optimizations{runs.index(run) or ''}"
        tables.of_rows(key, table, look, query=query, export=f"{run.name}-optimizations")
        report = json.dumps(state.read(report_of, run), indent=2, ensure_ascii=False)
        st.download_button(
            "Export JSON", report, "report.json", key=run.run_id, icon=":material/download:"
        )
        with st.expander("The whole report"):
            st.code(report, language="json")
