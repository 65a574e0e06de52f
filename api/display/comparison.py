"""A comparison as people read it: a row for each figure, and a column of text for each run."""

from collections.abc import Callable, Iterator
from typing import Any

from ..analysis.compare import Comparison
from ..tables import Table
from . import of_steps, phrases
from .cells import amount, duration, rate, readable, rounded
from .charts import Bar, Bars, Piece

Record = dict[str, Any]
Row = tuple[str | None, ...]

# For each kind of ratio to the first run: its row, and its words for over and under 1.
_SPEEDUPS = {
    "throughput": ("throughput, against the first", ("higher", "lower")),
    "time": ("speed, against the first", ("faster", "slower")),
    "ratio of times": ("time, against the first", ("shorter", "longer")),
}


def _percent(value: float | None) -> str:
    return "" if value is None else f"{value:.1f}%"


def _verdict(run: Record) -> str | None:
    noise = "" if run["noise_pct"] is None else f" (noise {run['noise_pct']:.1f}%)"
    return run["verdict"] and f"{run['verdict']}{noise}"


_FIGURES: dict[str, Callable[[Record], str | None]] = {
    "model": lambda run: run["model"],
    "device": lambda run: (
        run["device_kind"] and f"{run['device_count'] or 1} x {run['device_kind']}"
    ),
    "step time": lambda run: duration(run["time_us"]),
    "spread of steps": lambda run: (
        "" if run["step_stddev_us"] is None else f"± {duration(run['step_stddev_us'])}"
    ),
    "busy": lambda run: duration(run["step_busy_us"]),
    "idle": lambda run: (
        ""
        if run["step_idle_pct"] is None
        else _time_and_share(run["step_idle_us"], run["step_idle_pct"])
    ),
    "step basis": lambda run: run["basis"],
}
_RATES: dict[str, Callable[[Record], str | None]] = {
    "verdict on the time": _verdict,
    "items/s": lambda run: rate(run["items_per_second"]),
    "items/s per device": lambda run: rate(run["items_per_second_per_device"]),
    "FLOP/s per device": lambda run: readable("achieved_tflops", run["achieved_tflops"]),
    "utilisation": lambda run: _percent(run["flops_utilization_pct"]),
    "time with known FLOPs": lambda run: _percent(run["flops_coverage_pct"]),
    "peak memory": lambda run: (
        ("at least " if run["memory_source"] == "program" else "")
        + amount(run["peak_memory_bytes"], "B")
    ),
}


def sections(result: Comparison) -> dict[str, list[Row]]:
    """By title, what can be compared first. Rows and sections that hold nothing are left out."""
    runs = result.table.records()
    named = {"model", "device_kind", "device_count"}
    found = {
        "": [*_figures(_FIGURES, runs), *_speedups(runs), *_figures(_RATES, runs)],
        "Busy time per step by class": _parts(result, result.classes_table, "op_class"),
        "Busy time per step by scope": _parts(result, result.scopes_table, "scope"),
        "What else differs": [(k, *v) for k, v in result.differing.items() if k not in named],
    }
    filled = {title: [row for row in rows if any(row[1:])] for title, rows in found.items()}
    return {title: rows for title, rows in filled.items() if rows}


def rows(result: Comparison) -> list[Row]:
    """The sections in one table, so that a run's column lines up through them all."""
    found: list[Row] = []
    for title, section in sections(result).items():
        if title:
            found.append((f"{title}:", *[None] * len(result.runs)))
        found += [(f"  {label}" if title else label, *values) for label, *values in section]
    return found


def in_common(result: Comparison) -> str:
    return f"In common: {rounded(result.common) or 'nothing'}"


def _figures(texts: dict[str, Callable[[Record], str | None]], runs: list[Record]) -> list[Row]:
    return [(label, *map(text, runs)) for label, text in texts.items()]


def _speedups(runs: list[Record]) -> Iterator[Row]:
    """A row for each kind of ratio that some run has against the first."""
    for kind in dict.fromkeys(run["speedup_kind"] for run in runs[1:] if run["speedup_kind"]):
        label, words = _SPEEDUPS[kind]
        others = (run["speedup"] if run["speedup_kind"] == kind else None for run in runs[1:])
        yield (label, "", *(phrases.speed(each, words) for each in others))


def _time_and_share(time_us: float | None, pct: float) -> str:
    share = f"{pct:.0f}%" if pct >= 0.5 else "<1%"
    return share if time_us is None else f"{duration(time_us)} ({share})"


def _parts(result: Comparison, table: Table, key: str) -> list[Row]:
    texts: dict[str, dict[str, str]] = {}
    for row in table.records():
        estimate = " (estimate)" if row.get("is_estimate") else ""
        text = _time_and_share(row["time_us"], row["share_pct"]) + estimate
        texts.setdefault(row[key], {})[row["run_id"]] = text
    return [(part, *(each.get(run.run_id) for run in result.runs)) for part, each in texts.items()]


def charts(result: Comparison) -> list[Bars]:
    """Where each run's step goes: in time for those that have steps, and in shares for all."""
    parts = result.parts_table.records()
    order = of_steps.in_order(row["part"] for row in parts)
    parts.sort(key=lambda row: order.index(row["part"]))
    timed, shares = [], []
    for run in result.table.records():
        own = [row for row in parts if row["run_id"] == run["run_id"]]
        if own and run["step_time_us"] and not own[0]["is_estimate"]:
            timed.append((run["name"], {row["part"]: row["time_us"] for row in own}))
        pieces = [Piece(r["part"], r["share_pct"], phrases.share(r["share_pct"])) for r in own]
        said = "no timed ops" if not own else "estimated" if own[0]["is_estimate"] else ""
        shares.append(Bar(run["name"], pieces, said))
    found = [Bars("Shares of each run's time", shares, {part: part for part in order})]
    if len(timed) > 1:
        found.insert(0, of_steps.side_by_side("Where a step goes", timed)._replace(legend={}))
    return found if parts else []


def as_numbers(result: Comparison) -> Table:
    """A row for each run, with a column for each figure that `sections` words."""
    columns: dict[str, dict[str, object]] = {}
    for kind, table, key in (
        ("class", result.classes_table, "op_class"),
        ("scope", result.scopes_table, "scope"),
    ):
        for row in table.records():
            columns.setdefault(f"{kind}.{row[key]}_us", {})[row["run_id"]] = row["time_us"]
            columns.setdefault(f"{kind}.{row[key]}_pct", {})[row["run_id"]] = row["share_pct"]
    ids = [run.run_id for run in result.runs]
    for key, values in result.differing.items():
        if key not in result.table.columns:
            columns[key] = dict(zip(ids, values, strict=True))
    rows = [
        (*row, *(column.get(run_id) for column in columns.values()))
        for run_id, row in zip(ids, result.table.rows, strict=True)
    ]
    return Table([*result.table.columns, *columns], rows)
