"""The choice of runs, which follows the URL."""

from collections.abc import Container
from typing import Any

import streamlit as st

from ...api import OpledgerError, Run
from . import links, messages, state, url

# The parameters that name a part of one run, which another run may lack or mean otherwise.
_OF_ONE_RUN = (
    *("scope", "in_scope", "source", "program", "program_id", "of_type"),
    *("step", "zoom", "host", "finding"),
)


def pick_run(
    label: str, key: str, default: str = "latest", among: Container[str] | None = None, **look: Any
) -> Run:
    """`among` holds the ids on offer. The URL always ends up with the run's id, so that a link
    still means it after a rename, and after newer runs arrive."""
    offered, run = _offered(among), None
    try:
        run = links.run_of(url.get(key, default))
        if run.name not in offered:
            raise OpledgerError(f"{run.name} has nothing to show on this page.")
    except OpledgerError as error:
        messages.error(str(error))
        run = None
    url.control(
        st.selectbox,
        key,
        run and run.name,
        lambda name: url.write({key: offered[name], **dict.fromkeys(_OF_ONE_RUN)}),
        label,
        list(offered),
        **look,
    )
    if run is None:
        st.stop()
    url.write({key: links.reference(run)})
    return run


def pick_runs(
    label: str, key: str, *, among: Container[str] | None = None, **options: Any
) -> list[Run]:
    offered, chosen, problems = _offered(among), [], []
    for text in url.get_all(key):
        try:
            chosen.append(links.run_of(text))
        except OpledgerError as error:
            problems.append(str(error))
    if not problems:
        url.write({key: list(map(links.reference, chosen))})
    problems += [f"{run} has nothing to show here." for run in chosen if run.name not in offered]
    chosen = [run for run in dict.fromkeys(chosen) if run.name in offered]
    url.control(
        st.multiselect,
        key,
        [run.name for run in chosen],
        lambda names: url.write({key: [offered[name] for name in names]}),
        label,
        list(offered),
        **options,
    )
    if problems:
        messages.error("\n".join(problems))
    return chosen


def pick_label(label: str) -> dict[str, str]:
    """One of the runs' labels or none, as a filter."""
    pairs = {f"{key}={value}" for run in state.runs() for key, value in run["labels"].items()}
    pair = url.optional(label, "label", sorted(pairs))
    return dict([pair.partition("=")[::2]]) if pair else {}


def _offered(among: Container[str] | None) -> dict[str, str]:
    rows = (row for row in state.runs() if among is None or row["run_id"] in among)
    return {row["name"]: links.reference(row) for row in rows}
