"""The Runs page: find runs, and open or compare them."""

from contextlib import suppress
from datetime import date
from typing import Any

import streamlit as st

from ....api import Run
from ....api.selects.runs import searched
from ....api.tables import Query
from ....api.workbench import Workbench
from .. import links, messages, pickers, state, tables, url, workers
from . import runs_forms

_LOOK = tables.Look(
    [
        *("name", "model", "device_kind", "device_count", "started_at", "step_time_us"),
        *("step_basis", "warning_count", "labels"),
    ],
    "runs",
    height=16,
    leads={"name": links.to_run},
    headings={"device_count": "devices", "warning_count": "warnings"},
    ticks=("ticked", lambda row: row["run_id"]),
)


def render() -> None:
    runs_forms.say_what_was_done()
    if not (everything := state.runs()):
        _welcome()
        return
    query = _filters(everything)
    ticked = [run for run in reversed(everything) if run["run_id"] in url.get_all("ticked")]
    with st.container(horizontal=True, vertical_alignment="center"):
        _actions(ticked)
    tables.of_query("", query, _LOOK, export="runs", empty="No run matches these filters.")
    if ticked:
        runs = [Run(row["run_id"], row["name"]) for row in ticked]
        messages.warnings(state.read(Workbench.warnings, *runs))
    runs_forms.show_open_form()


def _welcome() -> None:
    st.subheader("There are no runs yet")
    if not state.is_read_only():
        if st.button("Run the demo", type="primary", help="Profiles three small models here."):
            with st.spinner("Profiling three small models. This takes under a minute."):
                workers.run_demo()
            st.rerun()
        runs_forms.upload()
    st.markdown("Runs that are stored from a shell or from Python appear here too:")
    st.code("opledger ingest logs/ --model gpt", language="sh")
    st.code('with opledger.profile(model="gpt"):\n    train()', language="python")


def _filters(runs: list[dict[str, Any]]) -> Query:
    def choice(label: str, values: set[str | None]) -> str | None:
        return url.optional(label, label.lower(), sorted(filter(None, values)))

    with st.container(horizontal=True):
        text = url.text("Search", "search", placeholder="Name, model, label or commit", width=240)
        model = choice("Model", {run["model"] for run in runs})
        kind = choice("Device", {run["device_kind"] for run in runs})
        labels = pickers.pick_label("Label")
        since, until = _day("Since"), _day("Until")
    return searched(
        text=text, model=model, device_kind=kind, labels=labels, since=since, until=until
    )


def _day(label: str) -> date | None:
    key, day = label.lower(), None
    with suppress(ValueError):
        day = max(date.fromisoformat(url.get(key)), date(1970, 1, 1))
    url.control(
        st.date_input,
        key,
        day,
        lambda new: url.write({key: new and new.isoformat()}),
        label,
        None,
        date(1970, 1, 1),
        date.max,
        format="YYYY-MM-DD",
        width=150,
    )
    return day


def _actions(ticked: list[dict[str, Any]]) -> None:
    runs = list(map(links.reference, ticked))
    if not state.is_read_only():
        st.button("Upload a capture", icon=":material/upload:", on_click=runs_forms.open_upload)
        if len(ticked) == 1:
            st.button(
                "Edit", icon=":material/edit:", on_click=runs_forms.open_edit, args=(*ticked,)
            )
    if ticked:
        st.button(f"Untick {len(ticked)}", on_click=url.write, args=({"ticked": None},))
    if len(runs) == 2:
        links.link("compare", "See what changed", {"base": runs[0], "run": runs[1]})
    if len(runs) >= 2:
        links.link("compare", "Set side by side", {"mode": "many", "runs": runs})
    else:
        edit = "" if state.is_read_only() else ", or one to rename or label it"
        st.caption(f"Tick several runs to compare them{edit}.")
