"""The History page: a model's step time, another value or one part of either, from run to run."""

import shlex
from functools import partial
from typing import Any

import streamlit as st

from ....api import History, Ledger, Shift
from ....api.analysis.followed import VALUES
from ....api.display import cells, of_changes, phrases
from ....api.selects import changes, paging
from ....api.tables import Table
from ....api.workbench import Workbench
from .. import diff_rows, drawing, history_chart, links, messages, state, tables, url
from ..links import Link

_PARTS = ("op", "scope", "category")
_WHOLE = "whole step"
_VALUE_NAMES = {
    "time": "Time",
    "idle": "Idle time",
    "flops": "FLOPs",
    "bytes": "Bytes",
    "memory": "Peak memory",
}
_PARTS_OFFERED, _SHIFTS_SHOWN = 100, 10
_HOW_TO_FILE = "Tick a run on the Runs page to give it one."


def render() -> None:
    runs = state.runs()
    models = list(dict.fromkeys(row["model"] for row in runs if row["model"] is not None))
    if not models:
        st.info(f"A history follows the runs of one model, and no run has a model. {_HOW_TO_FILE}")
        return
    model = url.get("model", models[0])
    url.write({"model": model})
    own = [row for row in runs if row["model"] == model]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        known = model if model in models else None
        url.control(st.selectbox, "model", known, _switch_model, "Model", models)
        device, labels = _pick_device(own), _pick_labels(own)
        kind = _followed_kind()
        offered = [_WHOLE, *_PARTS]
        url.control(st.segmented_control, "follow", kind, _follow, "Follow", offered, required=True)
    filters: dict[str, Any] = {"device_kind": device, "labels": labels}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # Before the history, which may refuse the choice. There must be a way back from that.
        series = _pick_series(state.read(Workbench.series_of, model, **filters))
        values = [name for name, each in VALUES.items() if kind == _WHOLE or each.of_ops]
        value = url.select("Value", "value", values, format_func=_VALUE_NAMES.get, width=170)
        if kind != _WHOLE:
            filters[kind] = _pick_part(kind, model, device, labels)
    if filters.get(kind, True) is None:
        found = " whose name holds that text" if url.get("find") else ""
        st.info(f"These runs have no {kind}{found}.")
        return
    result = state.read(Ledger.history, model, series=series, value=value, **filters)
    messages.warnings(result.warnings)
    followed = (
        {} if kind == _WHOLE else {"by": kind, "only": result.subject.partition(f"{kind} ")[2]}
    )
    history_chart.draw(result, lambda shift: _pair(shift) | followed)
    _shifts(result, followed)
    for row in result.memory_shifts_table.records():
        st.text(phrases.memory_shift(row))
    _runs(result, model)
    if unfiled := sum(row["model"] is None for row in runs):
        st.caption(f"{unfiled:,} run(s) have no model, so are in no history. {_HOW_TO_FILE}")


def _switch_model(model: str) -> None:
    url.replace({"model": model})


def _followed_kind() -> str:
    asked = (kind for kind in _PARTS if url.get(kind) or url.get("follow") == kind)
    return next(asked, _WHOLE)


def _follow(kind: str, find: str | None = None) -> None:
    url.write({**dict.fromkeys(_PARTS), "follow": None if kind == _WHOLE else kind, "find": find})


def _pick_device(runs: list[dict[str, Any]]) -> str | None:
    device = url.get("device") or None
    kinds = sorted(filter(None, {device, *(row["device_kind"] for row in runs)}))

    def change(new: str | None) -> None:
        url.write({"device": new, "series": None})  # which may have no run on that device

    url.control(
        st.selectbox, "device", device, change, "Device", kinds, index=None, placeholder="Any"
    )
    return device


def _pick_labels(runs: list[dict[str, Any]]) -> dict[str, str]:
    chosen = url.get_all("label")
    known = {f"{key}={value}" for row in runs for key, value in (row["labels"] or {}).items()}

    def change(new: list[str]) -> None:
        # A run has one value per key, so the later choice replaces the earlier.
        by_key = {label.partition("=")[0]: label for label in new}
        url.write({"label": list(by_key.values()), "series": None})

    offered = sorted(known.union(chosen))
    url.control(st.multiselect, "label", chosen, change, "Labels", offered, placeholder="Any")
    return {key: value for key, _, value in (label.partition("=") for label in chosen)}


def _pick_series(listed: Table) -> int | None:
    """The number that the URL asks for, if any."""
    asked = int(url.get("series")) if url.get("series").isdecimal() else None
    numbers = {
        f"{row['series']}: {row['setup']} ({cells.counted(row['runs'], 'run')})": row
        for row in listed.records()
    }
    shown = (
        text
        for text, row in numbers.items()
        if (row["is_shown"] if asked is None else row["series"] == asked)
    )
    url.control(
        st.selectbox,
        "series",
        next(shown, None),
        lambda new: url.write({"series": new and str(numbers[new]["series"])}),
        "Series",
        list(numbers),
        help="Runs are held against each other only if they were measured alike, on like devices.",
    )
    return asked


def _pick_part(kind: str, model: str, device: str | None, labels: dict[str, str]) -> str | None:
    """A search and a short list, as a model may have too many ops for a list of them all."""
    text = url.get("find")
    url.control(
        st.text_input,
        "find",
        text,
        lambda new: _follow(kind, new),
        "Find",
        placeholder="Part of a name",
        width=220,
    )
    found = state.table(changes.parts(kind, text, _PARTS_OFFERED, model, device, labels))
    names = [name for (name,) in found.rows]
    if not (chosen := url.get(kind, names[0] if names else "")):
        return None
    url.write({kind: chosen, "follow": None})
    url.control(
        st.selectbox,
        "part",
        chosen,
        lambda new: url.write({kind: new}),
        kind.capitalize(),
        names if chosen in names else [chosen, *names],
        help=f"Lists the {_PARTS_OFFERED} that take most time. Find reaches the others.",
    )
    return chosen


def _pair(shift: Shift) -> dict[str, str]:
    return {"base": links.reference(shift.between[0]), "run": links.reference(shift.between[1])}


def _shifts(result: History, followed: dict[str, str]) -> None:
    if result.noise_pct is None:
        return
    st.markdown(f"**{of_changes.shift_count(result)}**")
    for number, shift in enumerate(result.shifts[::-1][:_SHIFTS_SHOWN], 1):
        with st.container(border=True):
            _shift(f"shift{number}", shift, followed)
    if len(result.shifts) > _SHIFTS_SHOWN:
        st.caption(f"These are the newest {_SHIFTS_SHOWN}. In the chart, each opens its diff.")


def _shift(key: str, shift: Shift, followed: dict[str, str]) -> None:
    drawing.draw(of_changes.of_shift(shift), key)
    links.link("compare", "Open the diff", _pair(shift) | followed)
    if shift.previous_commit and shift.last_commit:
        _commits(key, shift)
        if shift.previous_commit != shift.last_commit:
            between = shlex.quote(f"{shift.previous_commit}..{shift.last_commit}")
            st.code(f"git log --oneline --end-of-options {between}", language=None)
    if shift.ops_table.rows:
        diff_rows.table(
            key,
            shift.ops_table,
            lambda row: Link("compare", _pair(shift) | {"row": row["name"]}),
            title="What moved most, in the whole step",
        )


def _commits(key: str, shift: Shift) -> None:
    sides = (
        ("before", shift.previous_commit, shift.between[0]),
        ("after", shift.last_commit, shift.between[1]),
    )
    rows = [(side, commit, run.name, run.run_id) for side, commit, run in sides]
    look = tables.Look(
        ["side", "commit", "name"],
        leads={
            "commit": lambda row: Link("runs", {"search": row["commit"]}),
            "name": links.to_run,
        },
        headings={"side": "", "name": "run"},
        sorts=False,
        counted=False,
    )
    tables.of_rows(f"{key}_commits", Table(["side", "commit", "name", "run_id"], list(rows)), look)


def _runs(result: History, model: str) -> None:
    def measured(column: str, row: dict[str, Any]) -> str:
        return cells.quantity(row[column], result.unit)

    is_judged = result.noise_pct is not None
    judgements = ["level", "is_change_point", "is_outlier", "candidates"] if is_judged else []
    look = tables.Look(
        ["name", "started_at", "value", *judgements, "git_commit", "labels", "warning_count"],
        leads={"name": links.to_run},
        texts={
            "value": partial(measured, "value"),
            "level": partial(measured, "level"),
            "candidates": lambda row: phrases.commit_range(row["candidates"] or []),
            "git_commit": lambda row: phrases.commit(row["git_commit"], row["git_dirty"]) or "",
        },
        headings={
            "value": cells.shortened(result.subject, 30),
            "is_change_point": "shift",
            "is_outlier": "outlier",
            "candidates": "began at",
            "warning_count": "warnings",
        },
    )
    newest_first = Table(result.table.columns, result.table.rows[::-1])
    query = paging.reversed_rows(result.query)
    tables.of_rows("", newest_first, look, title="Runs", export=f"{model}_history", query=query)
