"""The History page: a model's step time, or one part of it, from run to run."""

from typing import Any

import streamlit as st

from ....api import History, Ledger
from ....api.display import cells, phrases
from ....api.selects import changes
from ....api.tables import Table
from .. import choices, diff_rows, history_chart, links, state, widgets

_PARTS = ("op", "scope", "category")
_WHOLE = "step time"
_PARTS_OFFERED, _SHIFTS_SHOWN = 100, 10
_JUDGEMENTS = ["level_us", "is_change_point", "is_outlier"]
_HOW_TO_FILE = "Tick a run on the Runs page to give it one, or ingest with `--model NAME`."


def render() -> None:
    runs = state.runs()
    models = list(dict.fromkeys(row["model"] for row in runs if row["model"] is not None))
    if not models:
        st.info(f"A history follows the runs of one model, and no run has a model. {_HOW_TO_FILE}")
        return
    if not st.query_params.get("model"):
        st.query_params["model"] = models[0]
    model = st.query_params["model"]
    columns = st.columns([2, 2, 2, 2.4])
    with columns[0]:
        known = model if model in models else None
        choices.choose(st.selectbox, "Model", models, known, _switch_model)
    own = [row for row in runs if row["model"] == model]
    with columns[1]:
        device = _pick_device(own)
    with columns[2]:
        labels = _pick_labels(own)
    with columns[3]:
        kind = next((kind for kind in _PARTS if kind in st.query_params), _WHOLE)
        choices.choose(
            st.segmented_control, "Follow", [_WHOLE, *_PARTS], kind, _follow, required=True
        )
    filters: dict[str, Any] = {"device_kind": device, "labels": labels}
    if kind != _WHOLE:
        filters[kind] = _pick_part(kind, model, device, labels)
    number = st.query_params.get("series", "")
    filters["series"] = int(number) if number.isdecimal() else None
    result = state.read(Ledger.history, model, **filters)
    _pick_series(result)

    widgets.warnings(result.warnings)
    history_chart.draw(result)
    _shifts(result, kind)
    for row in result.memory_shifts_table.records():
        st.text(phrases.memory_shift(row))
    _runs(result, model)
    if unfiled := sum(row["model"] is None for row in runs):
        st.caption(f"{unfiled:,} run(s) have no model, so are in no history. {_HOW_TO_FILE}")


def _switch_model(model: str) -> None:
    st.query_params.from_dict({"model": model})


def _follow(kind: str) -> None:
    url = st.query_params
    kept = {key: url.get_all(key) for key in url if key not in _PARTS}
    url.from_dict(kept if kind == _WHOLE else kept | {kind: [""]})


def _pick_device(runs: list[dict[str, Any]]) -> str | None:
    device = st.query_params.get("device") or None
    kinds = sorted(filter(None, {device, *(row["device_kind"] for row in runs)}))
    choices.choose(
        st.selectbox,
        "Device",
        kinds,
        device,
        lambda new: _refilter(device=new),
        index=None,
        placeholder="Any",
    )
    return device


def _pick_series(result: History) -> None:
    rows = result.series_table.records()
    if len(rows) > 1:
        texts = [f"{row['series']}: {row['setup']} ({row['runs']:,} runs)" for row in rows]
        choices.choose(
            st.selectbox,
            "Series",
            texts,
            next(text for text, row in zip(texts, rows, strict=True) if row["is_shown"]),
            lambda new: st.query_params.update(series=new.partition(":")[0]),
        )


def _refilter(**changed: str | list[str]) -> None:
    """The chosen series may have no run that passes the new filter."""
    st.query_params.pop("series", None)
    for key, value in changed.items():
        st.query_params[key] = value or []


def _pick_labels(runs: list[dict[str, Any]]) -> dict[str, str]:
    chosen = list(dict.fromkeys(filter(None, st.query_params.get_all("label"))))
    known = {f"{key}={value}" for row in runs for key, value in (row["labels"] or {}).items()}
    choices.choose(
        st.multiselect,
        "Labels",
        sorted(known.union(chosen)),
        chosen,
        # A run has one value per key, so the later choice replaces the earlier.
        lambda new: _refilter(label=list({x.partition("=")[0]: x for x in new}.values())),
        placeholder="Any",
    )
    return {key: value for key, _, value in (label.partition("=") for label in chosen)}


def _pick_part(kind: str, model: str, device: str | None, labels: dict[str, str]) -> str:
    """A search and a short list, as a model may have too many ops for a list of them all."""
    search, picker = st.columns([2, 6.4])
    text = search.text_input(
        "Find", key=f"find {kind}", placeholder="Part of a name", on_change=_follow, args=(kind,)
    )
    found = state.table(changes.parts(kind, text, _PARTS_OFFERED, model, device, labels))
    names = [name for (name,) in found.rows]
    if not st.query_params[kind]:
        if not names:
            st.info(
                f"These runs have no {kind}" + (" whose name holds that text." if text else ".")
            )
            st.stop()
        st.query_params[kind] = names[0]
    chosen = st.query_params[kind]
    with picker:
        choices.choose(
            st.selectbox,
            kind.capitalize(),
            names if chosen in names else [chosen, *names],
            chosen,
            lambda new: st.query_params.update({kind: new}),
            help=f"Lists the {_PARTS_OFFERED} that take most time. Find reaches the others.",
        )
    return chosen


def _shifts(result: History, kind: str) -> None:
    if result.noise_pct is None:
        return
    count = f"{len(result.shifts) or 'No'} change point{'s' * (len(result.shifts) > 1)}"
    st.markdown(
        f"**{count}** in {len(result.table.rows):,} runs, "
        f"which vary by {result.noise_pct:.1f}% around their level."
    )
    for shift in result.shifts[::-1][:_SHIFTS_SHOWN]:
        change = "" if shift.change_pct is None else f" ({shift.change_pct:+.1f}%)"
        pair: links.Parameters = {"base": shift.previous_run.name, "run": shift.run.name}
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(
                    f"{'Slower' if shift.after_us > shift.before_us else 'Faster'} from "
                    f"{cells.printable(shift.run.name)}: {'period ' * (shift.judged == 'period')}"
                    f"{cells.duration(shift.before_us)} → "
                    f"{cells.duration(shift.after_us)}{change}"
                )
                by: links.Parameters = {"by": kind} if kind in ("scope", "category") else {}
                links.link("compare", "Open the diff", pair | by)
            if commits := phrases.shift_commits(shift):
                st.text(cells.printable(commits))
            if shift.ops_table.rows:
                diff_rows.table(shift.ops_table)
    if len(result.shifts) > _SHIFTS_SHOWN:
        st.caption(f"These are the newest {_SHIFTS_SHOWN}. In the chart, each opens its diff.")


def _runs(result: History, model: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Runs, newest first**")
        widgets.show_sql(result.query)
        widgets.download(result.table, f"{model}_history")
    period = ["period_us"] * (result.table.records()[0]["step_basis"] == "execution")
    judgements = [] if result.noise_pct is None else _JUDGEMENTS
    widgets.grid(
        Table(result.table.columns, result.table.rows[::-1]),
        [
            "name",
            "started_at",
            "value_us",
            *period,
            *judgements,
            "git_commit",
            "labels",
            "warning_count",
        ],
    )
