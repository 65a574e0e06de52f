"""What there is to say of where steps go: of the mean one, of each, and of one among the rest."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from ..tables import Table
from . import phrases
from .blocks import Grid, Prose
from .cells import duration
from .charts import Bar, Bars, Piece, StepBar, StepBars

Record = dict[str, Any]

_WHY_LEFT_OUT = {
    "warmup": "it did the same work as later steps and took longer, or it loaded or tuned kernels",
    "compile": "it holds a one-off compilation, or the first run after one",
    "stall": "it holds one pause that does not recur",
    "cut": "part of it, or of its cycle, was not recorded",
    "mixed": "a step of another kind follows it, so its end cannot be told",
}
_AGAINST_USUAL = ["this_step_us", "usual_step_us", "delta_us"]


def in_order(parts: Iterable[str]) -> list[str]:
    """Each once, with communication after the other classes and idle time last."""
    return sorted(
        dict.fromkeys(parts), key=lambda part: (part.startswith("idle"), "communication" in part)
    )


def _over_devices(title: str, facts: Record) -> str:
    count = facts["device_count"]
    return f"{title}, as the mean of {count:,} devices" if count > 1 else title


def heading(step: Record, after_time: str = "") -> str:
    """From a row with a step's number, duration and status."""
    why = "" if step["status"] == "steady" else f", left out as {step['status']}"
    return f"Step {step['step']}: {duration(step['duration_us'])}{after_time}{why}"


def mean_step(parts: list[Record], facts: Record) -> list[Bars]:
    """From a run's rows of `step_parts`, and its row of `runs`."""
    if not parts:
        return []
    pieces = [
        Piece(row["part"], row["share_pct"], phrases.share(row["share_pct"])) for row in parts
    ]
    legend = {
        row["part"]: f"{row['part']} {phrases.time_and_share(row['time_us'], row['share_pct'])}"
        for row in parts
    }
    title = _over_devices(phrases.step_parts_title(parts, facts["step_basis"]), facts)
    note = "From the compute plan. No op was timed." if parts[0]["is_estimate"] else ""
    return [Bars(title, [Bar("", pieces)], legend, note)]


def phases(rows: list[Record]) -> list[Bars]:
    """From the rows of `phase_stats`, for a run that trains."""
    if not (shares := phrases.phase_shares(rows)):
        return []
    times = {row["phase"]: row["wall_time_per_step_us"] for row in rows}
    pieces = [Piece(phase, pct, phrases.share(pct)) for phase, pct in shares.items()]
    legend = {
        phase: f"{phase} {phrases.time_and_share(times[phase], pct)}"
        for phase, pct in shares.items()
    }
    return [Bars("Phases of the busy time", [Bar("", pieces)], legend)]


def side_by_side(title: str, runs: Sequence[tuple[str, Mapping[str, float]]]) -> Bars:
    """From each run's name, and its times by part."""
    order = in_order(part for _, times in runs for part in times)
    bars = [
        Bar(
            name,
            [Piece(part, times[part], duration(times[part])) for part in order if part in times],
            duration(sum(times.values())),
        )
        for name, times in runs
    ]
    return Bars(title, bars, {part: part for part in order})


def each_step(
    parts: Table, left_out: Table, facts: Record, chosen: int | None = None
) -> list[StepBars]:
    """From the rows of `steps.bars` and `steps.left_out`, and the run's row of `runs`."""
    if not (rows := parts.records()):
        return []
    order = in_order(row["part"] for row in sorted(rows, key=lambda row: -row["time_us"]))
    bars = []
    for step, own in groupby(rows, itemgetter("step")):
        first, *_ = pieces = sorted(own, key=lambda row: order.index(row["part"]))
        bars.append(
            StepBar(
                step,
                [Piece(row["part"], row["time_us"], duration(row["time_us"])) for row in pieces],
                heading(first),
                is_left_out=first["status"] != "steady",
            )
        )
    longest = max(row["duration_us"] for row in rows)
    steady = [row["duration_us"] for row in rows if row["status"] == "steady"]
    top_us = min(longest, 3 * max(steady or [facts["step_time_us"] or longest]))
    notes = [*map(_left_out, left_out.records())]
    if top_us < longest:
        notes.append("A step that is too long for the chart is squeezed, and marked with ↑.")
    if (count := rows[0]["steps_per_bar"]) > 1:
        notes.append(f"Each bar is the longest of {count:,} steps in a row.")
    title = _over_devices("Each step", facts)
    legend = {part: part for part in order}
    return [StepBars(title, bars, top_us, facts["step_time_us"] or 0, legend, notes, chosen)]


def _left_out(row: Record) -> str:
    count, listed = row["step_count"], ", ".join(map(str, row["first_steps"]))
    if count > len(row["first_steps"]):
        listed += f" and {count - len(row['first_steps']):,} more"
    subject = f"steps {listed}. In each case" if count > 1 else f"step {listed}, because"
    return (
        f"Left out as {row['status']}, and marked with ×: {subject} {_WHY_LEFT_OUT[row['status']]}."
    )


def one_step(step: Record) -> Prose:
    """From the row of `steps.chosen`."""
    line = f"It takes {duration(step['duration_us'])}."
    if step["usual_steps"]:
        extra = duration(step["duration_us"] - step["usual_us"], signed=True)
        line += (
            f" That is {extra} against the usual step of {duration(step['usual_us'])}, which is "
            f"the mean of the {step['usual_steps']:,} that count and are not slow."
        )
    if step["status"] != "steady":
        line += f" The step time leaves it out, because {_WHY_LEFT_OUT[step['status']]}."
    return Prose([line], f"Step {step['step']}")


def parts_against_usual(rows: Table) -> Grid:
    return Grid(rows, ["part", "name", *_AGAINST_USUAL], title="Its parts")


def ops_against_usual(rows: Table) -> Grid:
    return Grid(rows, ["op_name", *_AGAINST_USUAL], title="Ops that take longer in it")
