"""The Runs page: find runs, open or compare them, add and label them."""

from datetime import date
from typing import Any

import streamlit as st

from opledger import OpledgerError, Run, _facts, _selects
from opledger.app import cells
from opledger.app.ui import links, state, widgets, workers
from opledger.sql.queries import Query, Table

_SHOWN = [
    *("name", "model", "device_kind", "device_count", "started_at", "step_time_us"),
    *("step_basis", "warning_count", "labels"),
]


def render() -> None:
    if message := st.session_state.pop("done", None):
        st.success(widgets.as_text(message))
    if not (everything := state.runs()):
        _welcome()
        return
    query = _filters(everything)
    table = state.table(query)
    if table.rows:
        _list(table, query)
    else:
        st.info("No run matches these filters.")
    if not state.is_read_only():
        with st.expander("Upload a capture", icon=":material/upload:"):
            _upload()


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
    _upload()


def _filters(runs: list[dict[str, Any]]) -> Query:
    def choice(column: Any, label: str, key: str, values: set[str | None]) -> str | None:
        options = sorted(value for value in values if value)
        picked: str | None = column.selectbox(
            label, options, index=None, key=key, bind="query-params", placeholder="Any"
        )
        return picked

    search, model, device, label, since, until = st.columns([3, 2, 2, 2, 1.5, 1.5])
    text = search.text_input(
        "Search", key="search", bind="query-params", placeholder="Name, id, model, device or label"
    )
    pairs: set[str | None] = {f"{k}={v}" for run in runs for k, v in run["labels"].items()}
    where = _selects.Conditions()
    where.add_contains("concat_ws(' ', name, run_id, model, device_kind, labels)", text)
    where.add("model = ?", choice(model, "Model", "model", {run["model"] for run in runs}))
    kinds = {run["device_kind"] for run in runs}
    where.add("device_kind = ?", choice(device, "Device", "device", kinds))
    if pair := choice(label, "Label", "label", pairs):
        where.add("labels[?] = ?", *pair.split("=", 1))
    for column, title, sign in ((since, "Since", ">="), (until, "Until", "<=")):
        day = column.date_input(
            title,
            None,
            date(1970, 1, 1),
            key=title.lower(),
            bind="query-params",
            format="YYYY-MM-DD",
        )
        where.add(f"started_at::DATE {sign} ?::DATE", day and day.isoformat())
    return _selects.runs_where(where)


def _list(table: Table, query: Query) -> None:
    records = table.records()
    # Step times differ by orders of magnitude between runs, so each gets its own unit.
    shown = Table(
        ["open", *_SHOWN],
        [
            (
                links.url("ops", {"run": run["name"]}),
                *(cells.duration(run[c]) if c == "step_time_us" else run[c] for c in _SHOWN),
            )
            for run in records
        ],
    )
    selection = widgets.grid(
        shown,
        view="runs",
        rows=13,
        config={
            "open": st.column_config.LinkColumn("", display_text="Open", width=55),
            "step_time_us": st.column_config.TextColumn("step time", alignment="right"),
            "device_count": st.column_config.NumberColumn("devices"),
            "warning_count": st.column_config.NumberColumn("warnings"),
        },
        on_select="rerun",
        selection_mode="multi-row",
        # A selection is row numbers, so it must not outlive the rows.
        key=f"runs {hash(tuple(run['run_id'] for run in records))}",
    ).selection
    picked = [records[row] for row in sorted(selection.rows, reverse=True)]
    with st.container(horizontal=True, vertical_alignment="center"):
        _actions([run["name"] for run in picked])
        widgets.show_sql(query)
        widgets.download(table, "runs")
    if picked:
        widgets.warnings(
            state.read(_facts.run_warnings, [Run(r["run_id"], r["name"]) for r in picked])
        )
    if len(picked) == 1 and not state.is_read_only():
        _edit(picked[0])


def _actions(names: list[str]) -> None:
    if not names:
        st.caption("Tick one run to open or label it, or several to compare them.")
    if len(names) == 1:
        links.link("ops", "Open its op stats", {"run": names[0]})
    if len(names) == 2:
        links.link("compare", "See what changed", {"base": names[0], "run": names[1]})
    if len(names) >= 2:
        links.link("compare", "Set side by side", {"mode": "many", "runs": names})


def _edit(run: dict[str, Any]) -> None:
    before = "\n".join(f"{key}={value}" for key, value in run["labels"].items())
    with st.form(f"edit {run['run_id']}"):
        left, right = st.columns(2)
        name = left.text_input("Run name", run["name"])
        model = left.text_input("Its model", run["model"] or "")
        text = right.text_area("Labels, one KEY=VALUE a line", before, height=124)
        if not st.form_submit_button("Save"):
            return
    labels: dict[str, str | None] = {}
    if text != before:
        labels |= dict.fromkeys(run["labels"])
        for line in filter(str.strip, text.splitlines()):
            key, equals, value = line.partition("=")
            if not equals:
                raise OpledgerError(f"{line!r} is not a label. Write KEY=VALUE.")
            labels[key.strip()] = value.strip()
    saved = state.ledger().label(run["run_id"], labels, name=name, model=model or None)
    st.session_state["done"] = f"Saved {saved.name}."
    st.rerun()


def _upload() -> None:
    with st.form("upload", clear_on_submit=True, border=False):
        files = st.file_uploader("One capture: a file for each host", accept_multiple_files=True)
        left, right = st.columns(2)
        name = left.text_input("Name of the new run", placeholder="The file's name")
        model = right.text_input("Model of the new run")
        if not st.form_submit_button("Store"):
            return
    try:
        if not files:
            raise OpledgerError("Choose a file first.")
        with st.spinner("Storing"):
            contents = [(file.name, file.getvalue()) for file in files]
            stored = workers.ingest_upload(contents, name=name or None, model=model or None)
    except OpledgerError as error:
        widgets.error_box(str(error))
        return
    st.session_state["done"] = " ".join(
        f"{'Already stored as' if run.status == 'known' else 'Stored'} {run.name}."
        for run in stored
    )
    st.rerun()
