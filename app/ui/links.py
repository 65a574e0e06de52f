"""The ways from one page to another, and how a link names a run."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

import streamlit as st

from ...api import Ledger, Run, UnknownRunError
from ...api.analysis import series
from . import state, url

_NAME_AND_ID = re.compile(r"(.*)~([0-9a-f]{16})", re.DOTALL)


class Link(NamedTuple):
    """To a page or, without one, to the present view with these parameters changed."""

    page: str | None
    parameters: url.Parameters


def navigate(pages: Mapping[str, tuple[str, Callable[[], None]]]) -> Any:
    """Takes each page's title and function by its name, home first, and gives the current page."""
    made = st.session_state["pages"] = {
        name: st.Page(render, title=title, url_path=name, default=not place)
        for place, (name, (title, render)) in enumerate(pages.items())
    }
    return st.navigation(list(made.values()), position="top")


def link(name: str, label: str, parameters: url.Parameters | None = None) -> None:
    """`label` is Markdown."""
    st.page_link(
        st.session_state["pages"][name],
        label=label,
        query_params=_given(parameters or {}),
        icon=":material/arrow_forward:",
    )


def go(to: Link) -> None:
    if to.page is None:
        url.write(to.parameters)
    else:
        st.switch_page(st.session_state["pages"][to.page], query_params=_given(to.parameters))


def address(name: str, parameters: url.Parameters) -> str:
    return f"./{name}?{urlencode(_given(parameters), doseq=True)}"


def _given(parameters: url.Parameters) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if value}


def reference(run: Run | Mapping[str, Any]) -> str:
    """A run, or a row of `runs`, as NAME~ID. The id finds it, and the name is for the reader."""
    row = vars(run) if isinstance(run, Run) else run
    return f"{row['name']}~{row['run_id']}"


def run_of(text: str) -> Run:
    """From a `reference`, or from any form of RUN that the commands take."""
    if not (found := _NAME_AND_ID.fullmatch(text)):
        return state.read(Ledger.run, text)
    for row in state.runs():
        if row["run_id"] == found[2]:
            return Run(row["run_id"], row["name"])
    raise UnknownRunError(f"The run that this link names, {found[1]}, is not in this warehouse.")


def to_run(run: Run | Mapping[str, Any], **view: str) -> Link:
    return Link("ops", {"run": reference(run), **view})


def to_op(name: str, side: str = "device") -> Link:
    """Opens an op's details over the present view of its run."""
    return Link(None, {"op": name, "op_side": "host" if side == "host" else None})


def zoomed(ends_us: Sequence[float]) -> dict[str, str]:
    """The parameter for a stretch of a timeline."""
    return {"zoom": f"{ends_us[0]:.3f}_{ends_us[1]:.3f}"}


def to_history(run: Run, followed: Mapping[str, str]) -> Link | None:
    """The history of the run's own series, if it has a model and steps."""
    own = state.facts(run)
    if own["model"] is None or own["step_basis"] == "capture":
        return None
    numbers = series.numbers(row for row in state.runs()[::-1] if row["model"] == own["model"])
    number = str(numbers[series.describe(own)]) if len(numbers) > 1 else ""
    return Link("history", {"model": own["model"], "series": number, **followed})
