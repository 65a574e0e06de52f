"""Sentences about runs that the commands and the app both say."""

import re
from typing import Any

from ..api import Diff, Shift
from .cells import duration, rounded

_PER = {"step": "per step", "execution": "per execution", "capture": "of busy time in all"}


def headline(diff: Diff) -> str:
    """Figures and fixed words only, so that it is safe as Markdown."""
    verdict = diff.verdict.capitalize()
    if diff.judged == "programs":
        verdicts = [row["verdict"] for row in diff.programs_table.records() if row["verdict"]]
        share = f"{verdicts.count(diff.verdict)} of " * (diff.verdict in ("slower", "faster"))
        return f"{verdict}: {share}{len(verdicts)} programs, compared per execution"
    if diff.judged == "period":
        return f"{verdict}: {_periods(diff)} from one execution to the next"
    if diff.judged == "mean period":
        return f"{verdict}: some executions start late"
    return f"{verdict}: {_times(diff)}"


def beside_headline(diff: Diff) -> list[str]:
    lines = list(diff.reasons)
    if diff.judged != "time":
        lines.append("Busy: " * (diff.basis != "capture") + _times(diff))
    elif diff.basis == "step" and not diff.busy_only:
        lines.append(f"Busy: {duration(diff.base_busy_us)} → {duration(diff.new_busy_us)} per step")
    shows_period = diff.basis == "execution" or diff.busy_only
    if shows_period and diff.judged != "period" and diff.base_period_us and diff.new_period_us:
        lines.append(f"Period: {_periods(diff)}{', not judged' * diff.busy_only}")
    if diff.base_outside_us or diff.new_outside_us:
        lines.append(
            f"Outside any {diff.basis}, in all: {duration(diff.base_outside_us)} → "
            f"{duration(diff.new_outside_us)}"
        )
    return lines


def _times(diff: Diff) -> str:
    margin = "" if diff.uncertainty_pct is None else f", noise {diff.uncertainty_pct:.1f}%"
    busy = "busy " * (diff.busy_only and diff.basis == "step")
    return (
        f"{duration(diff.base_us)} → {duration(diff.new_us)} {busy}{_PER[diff.basis]} "
        f"({diff.change_pct:+.1f}%{margin})"
    )


def _periods(diff: Diff) -> str:
    return f"{duration(diff.base_period_us)} → {duration(diff.new_period_us)}"


def commit(text: str | None, is_dirty: bool | None = False) -> str | None:
    """A hash cut as git cuts it. A + marks uncommitted changes."""
    return text and re.sub(r"^([0-9a-f]{7})[0-9a-f]+$", r"\1", text) + "+" * bool(is_dirty)


def shift_commits(shift: Shift) -> str | None:
    before, after = commit(shift.previous_commit), commit(shift.commit)
    if not (before and after):
        return None
    if shift.previous_commit == shift.commit:
        return f"Both sides are at commit {after}, so no commit caused it."
    if shift.after_us > shift.before_us:
        return f"Last good commit: {before}. First bad commit: {after}."
    return f"Last slow commit: {before}. First fast commit: {after}."


def identity(run: dict[str, Any]) -> str:
    """From a row of `runs`."""
    parts = (
        run["model"],
        run["device_kind"] and f"{run['device_count'] or 1} x {run['device_kind']}",
        run["host_count"] > 1 and f"{run['host_count']} hosts",
        f"{rounded(run['started_at'])} UTC",
        commit(run["git_commit"], run["git_dirty"]),
        rounded(run["labels"]),
    )
    return " · ".join(filter(None, parts))


def step_time(run: dict[str, Any]) -> str:
    """From a row of `runs`."""
    if run["step_time_us"] is None:
        return f"No steps found; devices were busy for {duration(run['busy_time_us'])} in all"
    spread = "" if run["step_stddev_us"] is None else f" ± {duration(run['step_stddev_us'])}"
    return (
        f"{duration(run['step_time_us'])}{spread} {_PER[run['step_basis']]} of "
        f"{run['step_name']}, over {run['steady_steps']} steady"
    )


def pace(times: dict[str, Any]) -> list[str]:
    """The period beside the busy time, from a row of `step_times`."""
    if not times["period_us"] or not times["busy_us"]:
        return []
    period = "Period" if times["basis"] == "step" else "Median period"
    line = f"{period} {duration(times['period_us'])}, busy for {duration(times['busy_us'])}"
    if times["compile_us"]:
        line += f", waiting {duration(times['compile_us'])} for compilation"
    return [line]


def straggler(row: dict[str, Any]) -> str:
    """From a row of `stragglers`."""
    who = row["host"] if row["rank"] is None else f"rank {row['rank']} on {row['host']}"
    if row["device"]:
        who = f"{row['device']} of {who}"
    if row["cause"] == "compute" and (row["excess_pct"] or 0) >= 1:
        why = f"computes {row['excess_pct']:.0f}% longer"
    else:
        why = "starts late" + (f", because of {row['host_op']}" if row["host_op"] else "")
    wait = duration(row["late_us"]) + (" a step" if row["is_per_step"] else " in all")
    return f"Straggler: {who} {why}. The others wait {wait} for it."


def unscoped(programs: list[str]) -> str:
    return (
        f"No op of {', '.join(programs)} is in a named scope, so only source lines tell its layers "
        "apart (opledger ops --by source). Wrap each layer in jax.named_scope to name it."
    )


def pruned(name: str) -> str:
    return f"{name} was pruned. To have its events again, ingest its whole capture."
