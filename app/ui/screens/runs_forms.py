"""The Runs page's forms: describing a run, and uploading one."""

from typing import Any

import streamlit as st

from ....api import OpledgerError, Run
from .. import links, messages, state, url, workers


def say_what_was_done() -> None:
    place = st.container()  # always there, so that what follows keeps its state
    for message, run in st.session_state.pop("done", ()):
        with place.container(horizontal=True, vertical_alignment="center"):
            st.success(messages.as_text(message))
            links.link("ops", "Open it", {"run": links.reference(run)})


def open_upload() -> None:
    st.session_state["form"] = "Upload a capture", upload, url.parameters()


def open_edit(run: dict[str, Any]) -> None:
    st.session_state["form"] = "Edit the run", lambda: _edit(run), url.parameters()


def show_open_form() -> None:
    if "form" in st.session_state:
        title, draw, opened_at = st.session_state["form"]
        if opened_at == url.parameters():
            st.dialog(title, width="medium", on_dismiss=_close)(draw)()
        else:  # the user has gone back
            _close()


def _close() -> None:
    st.session_state.pop("form", None)


def _edit(run: dict[str, Any]) -> None:
    """Holds the run as it was when opened and saves only the edits, as others may change it."""
    before = "\n".join(f"{key}={value}" for key, value in run["labels"].items())
    with st.form(f"edit {run['run_id']}", border=False):
        left, right = st.columns(2)
        name = left.text_input("Run name", run["name"])
        model = left.text_input("Its model", run["model"] or "")
        text = right.text_area("Labels, one KEY=VALUE a line", before, height=152)
        if not st.form_submit_button("Save"):
            return
    try:
        labels = dict.fromkeys(run["labels"]) | _parse_labels(text) if text != before else {}
        saved = state.ledger().label(
            run["run_id"],
            {key: value for key, value in labels.items() if value != run["labels"].get(key)},
            name=None if name == run["name"] else name,
            model=None if model == (run["model"] or "") else model,
        )
    except OpledgerError as error:
        messages.error(str(error))
        return
    _finish([(f"Saved {saved.name}.", saved)])


def upload() -> None:
    outcome = st.container()
    with st.form("upload", border=False):
        files = st.file_uploader("One capture: a file for each host", accept_multiple_files=True)
        left, right = st.columns(2)
        name = left.text_input("Name of the new run", placeholder="The file's name")
        model = right.text_input("Model of the new run")
        if not st.form_submit_button("Store"):
            return
    names = {run["run_id"]: run["name"] for run in state.runs()}
    with outcome:
        try:
            with st.spinner("Storing"):
                contents = [(file.name, file.getvalue()) for file in files]
                stored = workers.ingest_upload(contents, name=name or None, model=model or None)
        except OpledgerError as error:
            messages.error(str(error))
            return
    _finish([(_outcome(run, names.get(run.run_id), model), run) for run in stored])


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


def _finish(outcomes: list[tuple[str, Run]]) -> None:
    st.session_state["done"] = outcomes
    _close()
    st.rerun()
