"""The Reports page: timings, placement, metrics and optimizations."""

import json

import altair as alt
import streamlit as st

from ....api import Run
from ....api.display import cells, colours, phrases
from ....api.measure.optimize import report_of
from ....api.selects import one_run, reports
from ....api.tables import Table
from ....api.workbench import Workbench
from .. import charts, links, pickers, state, widgets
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


def render() -> None:
    held: dict[str, set[str]] = {}
    for run_id, view in state.table(reports.HOLDERS).rows:
        held.setdefault(run_id, set()).add(_TABS[view])
    runs = {row["name"]: row for row in state.runs() if row["run_id"] in held}
    if not runs:
        st.info(
            "No run holds a report yet. `opledger bench`, `plan` and `optimize` make them, as does "
            "`opledger.profile_ops`; `opledger ingest` reads those of TVM, Xcode and PAI-Blade."
        )
        return
    picker, others = st.columns(2)
    with picker:
        run = pickers.pick_run("Run", "run", default=next(iter(runs)), among=runs)
    offered = dict.fromkeys([*runs, *filter(None, st.query_params.get_all("beside"))])
    beside = others.multiselect(
        "Beside", [name for name in offered if name != run.name], key="beside", bind="query-params"
    )
    widgets.warnings(f"There is no report named {name}." for name in beside if name not in runs)
    chosen = [run, *(Run(runs[name]["run_id"], name) for name in beside if name in runs)]
    st.text(phrases.identity(runs[run.name]))
    widgets.warnings(state.read(Workbench.warnings, *chosen))
    sections = {
        "Optimizations": _optimizations,
        "Placement": reports_placement.render,
        "Timings": _timings,
        "Metrics": _metrics,
    }
    titles = [title for title in sections if title in held[run.run_id]]
    tabs = st.tabs(titles, key="tab", bind="query-params", on_change="rerun")
    for tab, title in zip(tabs, titles, strict=True):
        if tab.open:
            with tab:
                sections[title]([each for each in chosen if title in held[each.run_id]])


def _timings(runs: list[Run]) -> None:
    label = st.segmented_control(
        "Statistic",
        list(_STATISTICS),
        default="Median",
        required=True,
        key="statistic",
        bind="query-params",
    )
    query = reports.timings([run.run_id for run in runs])
    table = state.table(query)
    for run in runs:
        if len(runs) > 1:
            st.text(run.name)
        with st.container(horizontal=True):
            for row in table.records():
                if row["name"] == run.name:
                    title = widgets.as_text(_PHASES.get(row["phase"], row["phase"]))
                    value = cells.readable("time_ms", row[_STATISTICS[label]])
                    st.metric(title, value or None, border=True)
    widgets.grid(table, table.columns[len(runs) == 1 :], view="timing_stats")
    widgets.show_sql(query)
    samples = state.table(one_run.rows("timing_samples", runs[0].run_id)).records()
    if len(points := [s for s in samples if s["phase"] == "predict"][:_MOST_SAMPLES]) > 1:
        unit, size = widgets.time_unit(1000 * point["time_ms"] for point in points)
        chart = alt.Chart(height=200).mark_circle(color=colours.BLUE, size=30)
        charts.draw(
            chart.encode(x=alt.X("sample:Q", title="prediction"), y=alt.Y("time:Q", title=unit)),
            [{"sample": p["sample"], "time": 1000 * p["time_ms"] / size} for p in points],
        )


def _metrics(runs: list[Run]) -> None:
    """An op a row, and a metric a column."""
    query = one_run.rows("op_metrics", runs[0].run_id)
    table = state.table(query)
    by_op: dict[str, dict[str, object]] = {}
    for row in table.records():
        unit = {"duration": "_us", "percent": "_pct"}.get(row["kind"], " ")
        value = row["text"] if row["kind"] == "text" else row["value"]
        if row["kind"] == "count" and value is not None and abs(value) < 1 << 53:
            value = round(value)
        by_op.setdefault(row["op_name"], {})[row["metric"] + unit] = value
    columns = list(dict.fromkeys(column for values in by_op.values() for column in values))
    rows = [(op, *(values.get(column) for column in columns)) for op, values in by_op.items()]
    widgets.grid(Table(["op_name", *columns], list(rows)), rows=13)
    with st.container(horizontal=True, vertical_alignment="center"):
        links.link("ops", "Op stats", {"run": runs[0].name})
        widgets.show_sql(query)
        widgets.download(table, f"{runs[0].name}-metrics")


def _optimizations(runs: list[Run]) -> None:
    for run in runs:
        if len(runs) > 1:
            st.text(run.name)
        for total in state.table(one_run.rows("optimization_totals", run.run_id)).records():
            with st.container(horizontal=True):
                for title, column in (("Baseline", "baseline_ms"), ("Optimized", "optimized_ms")):
                    st.metric(title, cells.readable(column, total[column]) or None, border=True)
                st.metric("Speed-up", total["speedup"] and f"{total['speedup']:.2f}x", border=True)
        query = one_run.rows("optimizations", run.run_id)
        table = state.table(query)
        widgets.grid(table, table.columns[1:], view="optimizations")
        report = json.dumps(state.read(report_of, run), indent=2, ensure_ascii=False)
        with st.container(horizontal=True, vertical_alignment="center"):
            widgets.show_sql(query)
            st.download_button(
                "Export JSON",
                report,
                "report.json",
                key=run.run_id,
                type="tertiary",
                icon=":material/download:",
            )
        with st.expander("The whole report"):
            st.code(report, language="json")
