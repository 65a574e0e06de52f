"""Sentences about runs that the commands and the app both say."""

from typing import Any

from ..api.analysis.diff import Diff
from .cells import duration, rounded

_PER = {"step": "per step", "execution": "per execution", "capture": "of busy time in all"}


def headline(diff: Diff) -> str:
    margin = "" if diff.uncertainty_pct is None else f", noise {diff.uncertainty_pct:.1f}%"
    return (
        f"{diff.verdict.capitalize()}: {duration(diff.base_us)} → {duration(diff.new_us)} "
        f"{_PER[diff.basis]} ({diff.change_pct:+.1f}%{margin})"
    )


def outside_work(diff: Diff) -> str | None:
    if not (diff.base_outside_us or diff.new_outside_us):
        return None
    return (
        f"Outside any {diff.basis}, in all: {duration(diff.base_outside_us)} → "
        f"{duration(diff.new_outside_us)}"
    )


def identity(run: dict[str, Any]) -> str:
    """From a row of `runs`."""
    parts = (
        run["model"],
        run["device_kind"] and f"{run['device_count'] or 1} x {run['device_kind']}",
        run["host_count"] > 1 and f"{run['host_count']} hosts",
        f"{rounded(run['started_at'])} UTC",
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
