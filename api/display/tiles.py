"""A run's main figures, as the app and an HTML report both lead with them."""

from typing import Any, NamedTuple

from .cells import amount, counted, duration, rate, readable
from .phrases import flops_coverage, speed

Record = dict[str, Any]

_UNKNOWN = "Unknown"


class Tile(NamedTuple):
    title: str
    figure: str
    note: str


def of_run(facts: Record, peaks: Record, memories: list[Record]) -> list[Tile]:
    """From its rows of `runs`, `run_peaks` and `memory_stats`."""
    tiles = []
    if facts["step_time_us"] is not None:
        spread = facts["step_stddev_us"] and f"± {duration(facts['step_stddev_us'])}, "
        of = f"over {counted(facts['steady_steps'], 'steady step')} of {facts['step_name']}"
        tiles.append(Tile("Step time", duration(facts["step_time_us"]), f"{spread or ''}{of}"))
    elif facts["busy_time_us"]:
        tiles.append(Tile("Busy time", duration(facts["busy_time_us"]), "No steps were found"))
    if facts["items_per_second"]:
        each = f"{rate(facts['items_per_second_per_device'])} per device"
        tiles.append(Tile("Throughput", f"{rate(facts['items_per_second'])} items/s", each))
    if facts["busy_time_us"]:
        tiles.append(Tile("Utilisation", *_utilisation(facts, peaks)))
        tiles.append(Tile("Peak memory", *_memory(memories)))
    return tiles


def of_optimization(totals: list[Record]) -> list[Tile]:
    """From its row of `optimization_totals`, if it has one."""
    return [
        Tile(title, figure or _UNKNOWN, note)
        for row in totals
        for title, figure, note in (
            ("Baseline", readable("time_ms", row["baseline_ms"]), "Before any change"),
            ("Optimized", readable("time_ms", row["optimized_ms"]), "With every effective change"),
            ("Result", speed(row["speedup"]), "Against the baseline"),
        )
    ]


def _utilisation(facts: Record, peaks: Record) -> tuple[str, str]:
    if facts["flops_coverage_pct"] is None or facts["achieved_tflops"] is None:
        return _UNKNOWN, "Too few ops have known FLOPs"
    known = flops_coverage(facts)
    reached = readable("achieved_tflops", facts["achieved_tflops"])
    if facts["flops_utilization_pct"] is None:
        return reached, f"per device, against no known peak. {known}"
    peak = readable("achieved_tflops", peaks["peak_tflops"])
    return f"{facts['flops_utilization_pct']:.3g}%", f"{reached} of {peak}. {known}"


def _memory(memories: list[Record]) -> tuple[str, str]:
    if not memories or not (top := memories[0])["is_device"]:
        return _UNKNOWN, "The capture does not record it"
    peak = amount(top["peak_bytes"], "B")
    if top["source"] == "program":
        return f"≥ {peak}", f"The size of the program {top['memory']}"
    capacity = f"of {amount(top['capacity_bytes'], 'B')} " if top["capacity_bytes"] else ""
    return peak, f"{capacity}on {top['memory']}"
