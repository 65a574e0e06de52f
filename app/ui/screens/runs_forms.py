"""The Runs page's forms: describing a run, and uploading one."""

from typing import Any

import streamlit as st

from ....api import OpledgerError, Run
from .. import state, widgets, workers


def say_what_was_done() -> None:
    place = st.container()  # always there, so that what follows keeps its state
    if message := st.session_state.pop("done", None):
        place.success(widgets.as_text(message))


def edit(current: dict[str, Any]) -> None:
    """Holds the run as it was when ticked and saves only the edits, as others may change it."""
    if st.session_state.get("editing", {}).get("run_id") != current["run_id"]:
        st.session_state["editing"] = current
    run = st.session_state["editing"]
    before = "\n".join(f"{key}={value}" for key, value in run["labels"].items())
    with st.form(f"edit {run['run_id']}"):
        left, right = st.columns(2)
        name = left.text_input("Run name", run["name"])
        model = left.text_input("Its model", run["model"] or "")
        text = right.text_area("Labels, one KEY=VALUE a line", before, height=124)
        if not st.form_submit_button("Save"):
            return
    labels = dict.fromkeys(run["labels"]) | _parse_labels(text) if text != before else {}
    saved = state.ledger().label(
        run["run_id"],
        {key: value for key, value in labels.items() if value != run["labels"].get(key)},
        name=None if name == run["name"] else name,
        model=None if model == (run["model"] or "") else model,
    )
    stop_editing()
    _finish(f"Saved {saved.name}.")


def stop_editing() -> None:
    st.session_state.pop("editing", None)


def upload() -> None:
    with st.form("upload", clear_on_submit=True, border=False):
        files = st.file_uploader("One capture: a file for each host", accept_multiple_files=True)
        left, right = st.columns(2)
        name = left.text_input("Name of the new run", placeholder="The file's name")
        model = right.text_input("Model of the new run")
        if not st.form_submit_button("Store"):
            return
    names = {run["run_id"]: run["name"] for run in state.runs()}
    try:
        if not files:
            raise OpledgerError("Choose a file first.")
        with st.spinner("Storing"):
            contents = [(file.name, file.getvalue()) for file in files]
            stored = workers.ingest_upload(contents, name=name or None, model=model or None)
    except OpledgerError as error:
        widgets.error_box(str(error))
        return
    _finish(" ".join(_outcome(run, names.get(run.run_id), model) for run in stored))


def _outcome(run: Run, old_name: str | None, model: str) -> str:
    if old_name is None:
        return f"Stored {run.name}."
    return (
        f"{'Already stored as' if run.status == 'known' else 'Updated'} {old_name}."
        + (f" It is now named {run.name}." if run.name != old_name else "")
        + (f" Its model is now {model}." if model else "")
    )


def _parse_labels(text: str) -> dict[str, str]:
    labels = {}
    for line in filter(str.strip, text.splitlines()):
        key, equals, value = line.partition("=")
        if not equals:
            raise OpledgerError(f"{line!r} is not a label. Write KEY=VALUE.")
        labels[key.strip()] = value.strip()
    return labels


def _finish(message: str) -> None:
    st.session_state["done"] = message
    st.rerun()
