"""The Runs page: find runs, and open or compare them."""

from datetime import date
from typing import Any

import streamlit as st

from ....api import Run
from ....api.display import cells
from ....api.selects.runs import SORT_COLUMNS, searched
from ....api.tables import Query, Table
from ....api.workbench import Workbench
from .. import links, state, widgets, workers
from . import runs_forms


def render() -> None:
    runs_forms.say_what_was_done()
    if not (everything := state.runs()):
        _welcome()
        return
    query = _filters(everything)
    table = state.table(query)
    with st.container():
        if table.rows:
            _list(table, query)
        else:
            st.info("No run matches these filters.")
    if not state.is_read_only():
        with st.expander("Upload a capture", icon=":material/upload:"):
            runs_forms.upload()


def _welcome() -> None:
    st.subheader("There are no runs yet")
    st.markdown("Store a profile that JAX wrote, or profile your code directly:")
    st.code("opledger ingest logs/ --model gpt", language="sh")
    st.code('with opledger.profile(model="gpt"):\n    train()', language="python")
    if state.is_read_only():
        st.markdown("Or run `opledger demo`. New runs appear here as they are stored.")
        return
    if st.button("Run the demo", type="primary", help="Profiles three small models here."):
        with st.spinner("Profiling three small models. This takes under a minute."):
            workers.run_demo()
        st.rerun()
    runs_forms.upload()


def _filters(runs: list[dict[str, Any]]) -> Query:
    def choice(column: Any, label: str, key: str, values: set[str | None]) -> str | None:
        # With the URL's own, so that an old link finds nothing instead of everything.
        options = sorted(filter(None, values | {st.query_params.get(key)}))
        picked: str | None = column.selectbox(
            label, options, index=None, key=key, bind="query-params", placeholder="Any"
        )
        return picked

    search, model, device, label, since, until = st.columns([3, 2, 2, 2, 1.5, 1.5])
    text = search.text_input(
        "Search", key="search", bind="query-params", placeholder="Name, id, model, device or label"
    )
    pairs: set[str | None] = {f"{k}={v}" for run in runs for k, v in run["labels"].items()}
    chosen_model = choice(model, "Model", "model", {run["model"] for run in runs})
    kind = choice(device, "Device", "device", {run["device_kind"] for run in runs})
    pair = choice(label, "Label", "label", pairs)
    first, last = (
        column.date_input(
            title,
            None,
            date(1970, 1, 1),
            key=title.lower(),
            bind="query-params",
            format="YYYY-MM-DD",
        )
        for column, title in ((since, "Since"), (until, "Until"))
    )
    return searched(
        text=text,
        model=chosen_model,
        device_kind=kind,
        labels=dict([pair.partition("=")[::2]]) if pair else {},
        since=first,
        until=last,
        sort=st.query_params.get("sort"),
        descending=st.query_params.get("descending") == "true",
    )


def _list(table: Table, query: Query) -> None:
    records = table.records()
    # Step times differ by orders of magnitude between runs, so each gets its own unit.
    shown = Table(
        ["open", *SORT_COLUMNS],
        [
            (
                links.url("ops", {"run": run["name"]}),
                *(cells.duration(run[c]) if c == "step_time_us" else run[c] for c in SORT_COLUMNS),
            )
            for run in records
        ],
    )
    ids = [run["run_id"] for run in records]
    ticked = [row for row, run_id in enumerate(ids) if run_id in st.session_state.get("ticked", ())]
    # A selection is row numbers, so other rows get another grid, which starts from the same runs.
    key = f"runs {hash(tuple(ids))} {st.session_state.get('clicks', 0)}"
    widgets.grid(
        shown,
        view="runs",
        rows=13,
        config={
            "open": st.column_config.LinkColumn("", display_text="Open", width=55),
            "step_time_us": st.column_config.TextColumn("step time", alignment="right"),
            "device_count": st.column_config.NumberColumn("devices"),
            "warning_count": st.column_config.NumberColumn("warnings"),
        },
        key=key,
        on_select=lambda: _selected(st.session_state[key].selection, ids),
        # With columns selectable, the grid does not sort, which it would do to step times as text.
        selection_mode=["multi-row", "single-column"],
        selection_default={"selection": {"rows": ticked}},
    )
    chosen = {ids[row] for row in ticked}
    picked = [run for run in reversed(state.runs()) if run["run_id"] in chosen]
    with st.container(horizontal=True, vertical_alignment="center"):
        _actions([run["name"] for run in picked])
        widgets.show_sql(query)
        widgets.download(table, "runs")
    if picked:
        widgets.warnings(
            state.read(Workbench.warnings, *[Run(r["run_id"], r["name"]) for r in picked])
        )
    if len(picked) == 1 and not state.is_read_only():
        runs_forms.edit(picked[0])
    else:
        runs_forms.stop_editing()


def _selected(selection: Any, ids: list[str]) -> None:
    if not selection.columns:
        st.session_state["ticked"] = {ids[row] for row in selection.rows}
        return
    (column,), url = selection.columns, st.query_params
    again = url.get("sort") == column and url.get("descending") != "true"
    url.update(sort=column, descending=str(again).lower())
    st.session_state["clicks"] = st.session_state.get("clicks", 0) + 1


def _actions(names: list[str]) -> None:
    if not names:
        st.caption(
            "Tick one run to open or label it, or several to compare them. Click a heading to sort."
        )
    if len(names) == 1:
        links.link("ops", "Open its op stats", {"run": names[0]})
    if len(names) == 2:
        links.link("compare", "See what changed", {"base": names[0], "run": names[1]})
    if len(names) >= 2:
        links.link("compare", "Set side by side", {"mode": "many", "runs": names})
