"""What there is to say of one run."""

from typing import Any

from ..analysis.overview import Overview
from ..selects.focus import WHOLE
from ..tables import Table
from . import cells, phrases
from .blocks import Block, Grid, Prose, first, more

_TOP_FINDINGS = 3

# Each table's title, its most rows in a terminal, its view, and its columns.
_SECTIONS = {
    "programs": (
        *("Programs", 8, "program_stats"),
        "program inputs executions median_us p99_us wall_pct",
    ),
    "device_time": (
        *("Devices, over the whole capture", 8, "device_time"),
        "host device span_us compute_us exposed_communication_us hidden_communication_us copy_us "
        "idle_us",
    ),
    "idle_causes": ("Idle time, by cause", 4, "idle_causes", "cause name idle_us per_step_us"),
    "compilations": (
        *("Compilations", 4, "compilations"),
        "function_name compilations recompiles duration_us in_steps",
    ),
    "timings": ("Timings", 8, "timing_stats", "phase median_ms min_ms max_ms"),
    "optimizations": (
        *("Optimizations", 10, "optimizations"),
        "name status speedup pre_run_ms post_run_ms",
    ),
    "placement": (
        *("Where each op runs", 8, "op_placement"),
        "op_name preferred supported cost_weight",
    ),
}


def summary(overview: Overview) -> list[Block]:
    """As `opledger show` prints it."""
    facts, tables = overview.facts, overview.tables
    lines = [
        phrases.identity(facts),
        settings(overview),
        *steps(overview),
        *phrases.slow_steps(tables["slow_steps"].records()),
        *phrases.throughput(facts),
        *phrases.utilization(facts, tables["peaks"].records()[0]),
        *phrases.peak_memory(tables["memory"].records()),
        *phrases.step_parts(tables["step_parts"].records(), facts["step_basis"]),
        *phrases.phases(tables["phases"].records()),
        *map(phrases.optimization, tables["optimization_totals"].records()),
        *map(phrases.straggler, tables["stragglers"].records()),
    ]
    found = tables["findings"].records()
    blocks: list[Block] = [
        Prose([line for line in lines if line], f"{facts['name']} ({facts['run_id']})"),
        *findings(found[:_TOP_FINDINGS], facts["step_basis"]),
    ]
    if len(found) > _TOP_FINDINGS:
        blocks.append(Prose([f"{len(found) - _TOP_FINDINGS} more with `opledger findings`."]))
    return [*blocks, *grids(overview, top_ops=8)]


def steps(overview: Overview) -> list[str]:
    facts, tables = overview.facts, overview.tables
    if facts["step_time_us"] is None and not facts["busy_time_us"]:
        return []
    counts = tables["step_counts"].rows if facts["step_time_us"] is not None else []
    others = [f"{count} {status}" for status, count in counts if status != "steady"]
    return [
        phrases.step_time(facts) + (f" (not {', '.join(others)})" if others else ""),
        *phrases.busy_and_median(tables["step_times"].records()[0]),
    ]


def settings(overview: Overview) -> str:
    """The run's properties, less build strings, a report's own fields and what `identity` says."""
    return cells.rounded(
        {
            key: value
            for key, value in overview.tables["properties"].rows
            if key != "device_kind"
            and not key.endswith("_version")
            and not key.startswith(("report.", "tvm.", "git_"))
        }
    )


def findings(rows: list[dict[str, Any]], basis: str) -> list[Prose]:
    return [
        Prose(
            [f"{row['rank']}. {phrases.finding(row, basis)}"]
            + ([f"   {row['advice']}"] if row["advice"] else [])
        )
        for row in rows
    ]


def grids(overview: Overview, top_ops: int | None = None, top: int | None = None) -> list[Grid]:
    """The tables that have rows. `top` replaces the limits that suit a terminal."""
    found = []
    for name, (title, most, view, columns) in _SECTIONS.items():
        table = overview.tables[name]
        if len(table.rows) > (name == "programs"):  # a lone program is named with the step time
            grid = Grid(table, columns.split(), ["span_us", "hidden_communication_us"], title=title)
            found.append(first(grid, top or most, way_to_all=f"the view {view} has all"))
    if overview.ops_table.rows:
        found.insert(len(overview.tables["programs"].rows) > 1, _top_ops(overview, top_ops))
    return found


def _top_ops(overview: Overview, top: int | None) -> Grid:
    ops = overview.ops_table
    rows, first_row = ops.rows[:top], ops.records()[0]
    sides = ["side"] if any(row["side"] == "host" for row in ops.records()[:top]) else []
    return Grid(
        Table(ops.columns, rows),
        [*sides, "op_name", "occurrences", "self_time_us", "wall_time_us", "self_pct"],
        ["occurrences"],
        title=f"Top ops, {overview.ops_focus.description}",
        left_out=more(first_row["row_count"] - len(rows), "op"),
        way_to_all=f"`opledger ops{'' if overview.ops_focus == WHOLE else ' --per-step'}` lists them",
    )
