"""The SQL page: one read-only query, beside the schema and the cookbook."""

import time
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import streamlit as st

from ....api import OpledgerError, schema
from ....api.display import cells
from ....api.tables import Table
from ....api.untrusted import Answer
from ....api.workbench import Workbench
from ....data import cookbook
from .. import messages, patches, state, tables, url, workers
from . import sql_chart

# After Stop, the script may send nothing more, so the browser has to tell the two states apart.
_STYLE = f"""<style>
.st-key-editor textarea {{ font-family: "Source Code Pro", monospace; font-size: 0.85rem; }}
{patches.RUNNING_SELECTOR} .st-key-stopped,
body:not(:has({patches.RUNNING_SELECTOR})) .st-key-running {{ display: none; }}
</style>"""


@dataclass(frozen=True)
class _Outcome:
    text: str
    answer: Answer | str
    """Or why there is none."""
    seconds: float


def render() -> None:
    st.html(_STYLE)
    if not url.parameters() and st.session_state["has arrived"]:
        url.replace(st.session_state.get("left sql at", {}))
    st.session_state["left sql at"] = url.parameters()
    text = url.get("query", cookbook.FIRST_QUERY)
    if st.session_state.get("edited from") != text:
        st.session_state["editor"] = st.session_state["edited from"] = text
    work, reference = st.columns([7, 3], gap="medium")
    with work:
        _editor(text)
    with reference:
        views, examples = st.tabs(["Schema", "Examples"])
        with views:
            _views()
        with examples:
            _examples()
    with work:
        outcome = _outcome(text)
        if isinstance(outcome.answer, str):
            _refusal(outcome.answer)
        else:
            _result(outcome.answer, outcome.seconds)


def _submit(text: str | None = None) -> None:
    query = st.session_state["editor"] if text is None else text
    url.write({"query": query or " ", **tables.unsorted("")})
    for key in ("outcome", "edited from"):
        st.session_state.pop(key, None)


def _editor(text: str) -> None:
    limits = workers.LIMITS
    st.text_area(
        "Query",
        key="editor",
        height=min(max(21 * text.count("\n") + 60, 150), 280),
        label_visibility="collapsed",
        persist_state="session",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Run", type="primary", on_click=_submit, shortcut="Ctrl+Enter")
        st.caption(
            f"One read-only query, with no access to files. Limits: {limits.seconds:g} s, "
            f"{limits.memory_mb:,} MB of memory, and a result of {limits.rows:,} rows or "
            f"{limits.result_mb} MB."
        )


def _views() -> None:
    views = schema.public_views()
    name = st.selectbox(
        "View",
        list(views),
        index=list(views).index("runs"),
        format_func=lambda each: each + views[each].parameters,
    )
    with st.container(height=640, border=False):
        st.caption(messages.as_text(views[name].description))
        st.markdown(
            "\n\n".join(
                f"`{column}` :gray[:small[{messages.as_text(kind)}]]  \n"
                f":small[{messages.as_text(description)}]"
                for column, kind, description in state.read(Workbench.schema_table, name).rows
            )
        )


def _examples() -> None:
    st.caption("Click a title to run it.")
    with st.container(height=690, border=False, gap=None):
        for recipe in cookbook.recipes():
            title = messages.as_text(recipe.title)
            st.button(f"**{title}**", type="tertiary", on_click=_submit, args=(recipe.sql,))
            st.caption(messages.as_text(recipe.description))
            st.space("small")


def _outcome(text: str) -> _Outcome:
    """Kept until the next Run, so that changing the chart does not repeat the query."""
    kept: _Outcome | None = st.session_state.get("outcome")
    if kept is None or kept.text != text:
        place, started = st.empty(), time.monotonic()
        with place.container():
            status = st.container(key="running").empty()
            st.container(key="stopped").caption("Stopped. Run starts it again.")
        answer: Answer | str
        try:
            # Each update is also Streamlit's chance to cancel a query that the user has left.
            answer = workers.run_query(
                text, progress=lambda seconds: status.caption(f"Running for {seconds:.0f} s…")
            )
        except OpledgerError as error:
            answer = str(error)
        kept = st.session_state["outcome"] = _Outcome(text, answer, time.monotonic() - started)
        place.empty()
    return kept


def _refusal(message: str) -> None:
    """DuckDB points at the mistake with a caret, which lines up only in a fixed-width font."""
    summary, marker, place = message.partition("\nLINE ")
    messages.error(summary.strip())
    if marker:
        st.code("LINE " + place, language=None)


def _result(answer: Answer, seconds: float) -> None:
    exact = [
        Decimal if kind.startswith("DECIMAL") and "[" not in kind else None for kind in answer.types
    ]
    rows = [
        tuple(v if to is None or v is None else to(v) for to, v in zip(exact, row, strict=True))
        for row in answer.rows
    ]
    if answer.cut_at:
        st.warning(f"The result is cut at {answer.cut_at}. Narrow the query to see the rest.")
    names = _distinct(answer.columns)
    table = Table(names, rows)
    title, place = url.tabs(["Table", "Chart"])
    with place:
        if title == "Chart":
            sql_chart.render(tables.in_order("", table), answer.types)
            return
        look = tables.Look(
            height=11,
            texts={name: partial(_text, name) for name in names},
            headings={name: name for name in names},
        )
        tables.of_rows("", table, look, title=f"Answered in {seconds:.1f} s", export="query")
        if answer.columns == ["explain_key", "explain_value"]:
            st.code("\n".join(row[1] for row in answer.rows), language=None)


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for name in names:
        free, number = name, 1
        while free in seen:
            number += 1
            free = f"{name} ({number})"
        seen[free] = None
    return list(seen)


def _text(name: str, row: dict[str, Any]) -> str:
    """With all its digits, as a query may be written to see an id or a small difference."""
    value = row[name]
    if cells.is_number(value) and not name.endswith("id"):
        return f"{value:,}"
    return "NULL" if value is None else cells.plain(value)
