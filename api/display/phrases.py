"""Sentences about runs that the commands and the app both say."""

import math
import re
from typing import Any

from ..analysis.causes import LEAST_SHARED_PCT
from ..analysis.diff import Diff
from ..analysis.history import Shift
from ..selects.focus import Focus
from .cells import amount, counted, duration, quantity, rate, readable, rounded

_LISTED = 6
CLASS_COLOURS = "On a device, each has the colour of the class that takes most of its time."


def pair(diff: Diff) -> str:
    return f"{diff.base.name} → {diff.run.name}"


def headline(diff: Diff) -> str:
    """Figures and fixed words only, so that it is safe as Markdown."""
    verdict = diff.verdict.capitalize()
    if diff.judged == "programs":
        verdicts = [row["verdict"] for row in diff.programs_table.records() if row["verdict"]]
        share = (
            f"{verdicts.count(diff.verdict)} of " if diff.verdict in ("slower", "faster") else ""
        )
        return f"{verdict}: {share}{len(verdicts)} programs, compared per execution"
    return f"{verdict}: {_times(diff)}"


def causes(diff: Diff) -> list[str]:
    return [*map(cause, diff.causes_table.records()), *unexplained(diff)]


def unexplained(diff: Diff) -> list[str]:
    if diff.shared_pct is not None and diff.shared_pct < LEAST_SHARED_PCT:
        return [
            f"These are different programs: they share {diff.shared_pct:.0f}% of their work, so no "
            "cause is named. Compare them with --by class."
        ]
    if diff.unexplained_us is None:
        return []
    share = diff.unexplained_us / (diff.new_us - diff.base_us)
    rest = duration(diff.unexplained_us, signed=True)
    if share <= -0.005:
        return [f"Other changes offset this by {rest}"]
    if share < 0.005:
        return ["Unexplained: none"]
    where = f", most of it in {diff.unexplained_in}" if diff.unexplained_in else ""
    return [f"Unexplained: {rest} ({share:.0%} of the change){where}"]


def beside_headline(diff: Diff) -> list[str]:
    lines = [*diff.reasons]
    if diff.judged != "time":
        lines.append(_times(diff))
    if diff.basis != "capture" and not diff.busy_only:
        lines.append(f"Busy: {duration(diff.base_busy_us)} → {duration(diff.new_busy_us)} per step")
    if diff.basis == "capture" and diff.idle_table.rows and not diff.busy_only:
        before, after = (sum(diff.idle_table.column(side)) for side in ("base_us", "new_us"))
        lines.append(f"Idle, in all: {duration(before)} → {duration(after)}")
    if diff.base_outside_us or diff.new_outside_us:
        lines.append(
            f"Outside any step, in all: {duration(diff.base_outside_us)} → "
            f"{duration(diff.new_outside_us)}"
        )
    for kind, classes in diff.faster_classes.items():
        listed = ", ".join(f"{name} ({times:,.2f}x)" for name, times in classes.items())
        lines.append(f"Faster on {kind}: {listed}")
    if diff.base_items_per_second and diff.new_items_per_second:
        rates = rate(diff.base_items_per_second), rate(diff.new_items_per_second)
        lines.append(f"Throughput: {' → '.join(rates)} items/s")
    was, now = amount(diff.base_peak_memory_bytes, "B"), amount(diff.new_peak_memory_bytes, "B")
    if was != now:
        of = ", by the size of the largest program" if diff.memory_source == "program" else ""
        lines.append(f"Peak memory: {was} → {now}{of}")
    return lines


def cause(row: dict[str, Any]) -> str:
    """From a row of a diff's causes."""
    layer = None if row["layer"] == "(top level)" else row["layer"]
    detail = row["detail"]
    if row["layers"] > 1:
        where = f" in {row['layers']} layers" + (f" of {layer}" if layer else "")
    elif layer:
        where = f" in {layer}"
    elif row["layer"]:
        where = f" in {row['rows']} ops" if row["rows"] > 1 else f" in {row['name']}"
    else:
        where = ""
    if row["layers"] > 1 or (row["rows"] > 1 and not layer):
        detail += f", most of all in {row['name']}"
    source = f", at {row['user_source']}" if row["user_source"] else ""
    change = duration(row["delta_us"], signed=True)
    return f"Cause: {row['cause']}{where} ({change}): {detail}{source}"


def _times(diff: Diff) -> str:
    margin = "" if diff.uncertainty_pct is None else f", noise {diff.uncertainty_pct:.1f}%"
    per = "busy per step" if diff.busy_only else "per step"
    if diff.basis == "capture":
        per = "of busy time in all"
    return (
        f"{duration(diff.base_us)} → {duration(diff.new_us)} {per} "
        f"({diff.change_pct:+.1f}%{margin})"
    )


def commit(text: str | None, is_dirty: bool | None = False) -> str | None:
    """A hash cut as git cuts it. A + marks uncommitted changes."""
    return text and re.sub(r"^([0-9a-f]{7})[0-9a-f]+$", r"\1", text) + ("+" if is_dirty else "")


def commit_range(candidates: list[str]) -> str:
    """The commits at one of which a shift began."""
    ends = dict.fromkeys(commit(each) or "" for each in (*candidates[:1], *candidates[-1:]))
    count = f"one of {len(candidates)}: " if len(candidates) > 1 else ""
    return count + " to ".join(ends)


def shift(found: Shift) -> str:
    change = "" if found.change_pct is None else f" ({found.change_pct:+.1f}%)"
    return f"{quantity(found.before, found.unit)} to {quantity(found.after, found.unit)}{change}"


def shift_candidates(found: Shift) -> list[str]:
    before, candidates = commit(found.previous_commit), [commit(each) for each in found.candidates]
    old, new = ("good", "bad") if found.after > found.before else ("slow", "fast")
    lines = []
    if not candidates:
        lines.append(f"Both sides are at commit {before}, so no commit caused it.")
    elif found.commit:
        last = f"Last {old} commit: {before}. " if before else ""
        lines.append(f"{last}First {new} commit: {candidates[0]}.")
    elif len(candidates) > 1:
        listed = candidates if len(candidates) <= _LISTED else [candidates[0], "…", candidates[-1]]
        lines.append(f"It began at one of {len(candidates)}: {', '.join(map(str, listed))}.")
        if new == "bad" and before and found.last_commit not in (None, found.previous_commit):
            lines.append(f"To find it: opledger bisect {before} {commit(found.last_commit)} SCRIPT")
    if found.placed_by:
        lines.append(f"Its place comes from a steadier sign than the step time: {found.placed_by}.")
    return lines


def identity(run: dict[str, Any]) -> str:
    """From a row of `runs`."""
    parts = (
        run["model"],
        run["device_kind"] and f"{run['device_count'] or 1} x {run['device_kind']}",
        run["host_count"] > 1 and f"{run['host_count']} hosts",
        f"{rounded(run['started_at'])} UTC",
        commit(run["git_commit"], run["git_dirty"]),
        rounded({k: v for k, v in run["labels"].items() if k not in ("commit", "git_commit")}),
    )
    return " · ".join(filter(None, parts))


def step_time(run: dict[str, Any]) -> str:
    """From a row of `runs`."""
    if run["step_time_us"] is None:
        busy = duration(run["busy_time_us"])
        why = "" if run["warning_count"] else ", as nothing clearly repeats"
        return f"No steps found{why}; devices were busy for {busy} in all"
    spread = "" if run["step_stddev_us"] is None else f" ± {duration(run['step_stddev_us'])}"
    return (
        f"{duration(run['step_time_us'])}{spread} per step of "
        f"{run['step_name']}, over {run['steady_steps']} steady"
    )


def busy_and_median(times: dict[str, Any]) -> list[str]:
    """From a row of `step_times`."""
    if not times["period_us"] or not times["busy_us"]:
        return []
    line = f"Busy for {duration(times['busy_us'])}"
    if (times["compile_us"] or 0) >= 0.01 * times["period_us"]:
        line += f", waiting {duration(times['compile_us'])} for compilation"
    return [f"{line}. The median step takes {duration(times['period_us'])}"]


def utilization(run: dict[str, Any], peaks: dict[str, Any]) -> list[str]:
    """From a row of `runs` and one of `run_peaks`."""
    parts = []
    if run["flops_per_step"]:
        parts.append(f"{amount(run['flops_per_step'], 'FLOP')} per step and device")
    if run["flops_utilization_pct"]:
        parts.append(
            f"{run['flops_utilization_pct']:.3g}% of {amount(1e12 * peaks['peak_tflops'], 'FLOP/s')} "
            f"(peak: {peaks['tflops_source']})"
        )
    elif parts and run["achieved_tflops"] is None:
        parts.append("which is too small a part of the work to give a rate")
    elif parts:
        parts.append("against no known peak (see opledger peaks)")
    if not parts:
        return []
    return [f"Utilisation: {', '.join(parts)}. {flops_coverage(run)}."]


def flops_coverage(run: dict[str, Any]) -> str:
    return f"FLOPs are known for {math.floor(run['flops_coverage_pct'] + 0.01)}% of the busy time"


def throughput(run: dict[str, Any]) -> list[str]:
    """From a row of `runs`."""
    if not run["items_per_second"]:
        return []
    line = f"Throughput: {rate(run['items_per_second'])} items/s"
    if run["device_count"] > 1:
        line += f", {rate(run['items_per_second_per_device'])} per device"
    return [line]


def peak_memory(memories: list[dict[str, Any]]) -> list[str]:
    """From the rows of `memory_stats`, the fullest device first."""
    if not memories or not (top := memories[0])["is_device"]:
        return []
    peak = amount(top["peak_bytes"], "B")
    if top["source"] == "program":
        return [f"Peak memory: at least {peak}, the size of the program {top['memory']}"]
    capacity = f" of {amount(top['capacity_bytes'], 'B')}" if top["capacity_bytes"] else ""
    return [f"Peak memory: {peak}{capacity} on {top['memory']}"]


def step_parts_title(parts: list[dict[str, Any]], basis: str) -> str:
    """From the rows of `step_parts`."""
    if parts[0]["is_estimate"]:
        return "Estimated cost"
    return f"Where {'the capture' if basis == 'capture' else 'a step'} goes"


def step_parts(parts: list[dict[str, Any]], basis: str) -> list[str]:
    """From the rows of `step_parts`: those of 1% or more, the largest first."""
    if not parts:
        return []
    large = sorted((p for p in parts if p["share_pct"] >= 1), key=lambda p: -p["share_pct"])
    texts = [f"{p['share_pct']:.0f}% " + re.sub(": (.*)", r" (\1)", p["part"]) for p in large]
    if small := len(parts) - len(large):
        texts.append(f"and {counted(small, 'part')} under 1%")
    return [f"{step_parts_title(parts, basis)}: {', '.join(texts)}"]


def share(pct: float) -> str:
    return f"{pct:.1f}%" if pct >= 0.1 else "<0.1%"


def time_and_share(time_us: float | None, pct: float) -> str:
    return share(pct) if time_us is None else f"{duration(time_us)} ({share(pct)})"


def shares_of(whole: str, part: Focus, *, idle: bool) -> str:
    """What a table's percentages are shares of."""
    with_idle = "included" if idle else "left out"
    return (
        f"Shares are of {whole} {part.description.replace('its whole', 'the whole')}, with idle "
        f"time {with_idle}. Filters do not change them."
    )


def speed(speedup: float | None, words: tuple[str, str] = ("faster", "slower")) -> str:
    """A ratio that is never under 1 and says its direction, so that a pair always reads alike."""
    if not speedup:
        return ""
    times = f"{max(speedup, 1 / speedup):,.2f}x"
    return "the same" if times == "1.00x" else f"{times} {words[speedup < 1]}"


def phase_shares(rows: list[dict[str, Any]]) -> dict[str, float]:
    """From the rows of `phase_stats`. A run that does not train has none."""
    column = "step_pct" if any(row["step_pct"] is not None for row in rows) else "wall_pct"
    shares = {row["phase"]: row[column] for row in rows if row[column]}
    order = ("forward", "backward", "recompute", "optimizer", "other")
    return {name: shares[name] for name in order if name in shares and "backward" in shares}


def phases(rows: list[dict[str, Any]]) -> list[str]:
    texts = [f"{pct:.0f}% {name}" for name, pct in phase_shares(rows).items() if pct >= 0.5]
    return [f"Phases of the busy time: {', '.join(texts)}"] if texts else []


def slow_steps(rows: list[dict[str, Any]]) -> list[str]:
    """From the rows of `slow_steps`, the slowest first."""
    texts = [f"{row['step']} ({duration(row['extra_us'], signed=True)})" for row in rows[:5]]
    if len(rows) > len(texts):
        texts.append(f"and {len(rows) - len(texts)} more")
    return [f"Slow steps: {', '.join(texts)}"] if rows else []


def roofline(dot: dict[str, Any], peaks: dict[str, Any]) -> str:
    """From any of a roofline's dots, and a row of `run_peaks`."""
    told = (
        "Each dot is an instruction whose FLOPs and bytes are known, sized by its time. "
        f"Together they take {dot['drawn_pct']:.0f}% of the ops' time."
    )
    if left_out := dot["left_out"]:
        told += f" Left out: {left_out:,} that are shorter or hardly compute."
    if peaks["peak_tflops"] and peaks["peak_bandwidth_gbs"]:
        bandwidth = amount(1e9 * peaks["peak_bandwidth_gbs"], "B/s")
        rate = amount(1e12 * peaks["peak_tflops"], "FLOP/s")
        told += f" The line is the device's limit: {bandwidth}, and {rate} for 16-bit operands."
    else:
        told += " No limit is drawn, because the device's peaks are not known."
    return told


def finding(row: dict[str, Any], basis: str) -> str:
    """From a row of `findings`."""
    source = f" See {row['user_source']}." if row["user_source"] else ""
    if row["time_us"] is None:
        return f"{row['message']}{source}"
    per = "per device" if basis == "capture" else "per step"
    return f"{duration(row['time_us'])} {per} ({row['time_pct']:.0f}%): {row['message']}{source}"


def memory_shift(row: dict[str, Any]) -> str:
    """From a row of a history's memory shifts."""
    return (
        f"Peak memory went from {amount(row['before_bytes'], 'B')} to "
        f"{amount(row['after_bytes'], 'B')} at {row['name']} ({row['change_pct']:+.1f}%)."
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


def optimization(row: dict[str, Any]) -> str:
    """From a row of `optimization_totals`."""
    times = (readable(key, row[key]) or "unknown" for key in ("baseline_ms", "optimized_ms"))
    return ", ".join(filter(None, (f"Overall: {' → '.join(times)}", speed(row["speedup"]))))


def unscoped(programs: list[str]) -> str:
    return (
        f"No op of {', '.join(programs)} is in a named scope, so only source lines tell its layers "
        "apart (opledger ops --by source). Wrap each layer in jax.named_scope to name it."
    )


def pruned(name: str) -> str:
    return f"{name} was pruned. To have its events again, ingest its whole capture with --restore."
