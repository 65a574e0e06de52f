"""The `show` command: one run on one screen."""

from typing import Any

import click

from ...api.tables import Table
from ...api.workbench import Workbench
from .. import cells, phrases
from . import options
from .output import Format, Printer

# Each table's most rows, its view, and its columns.
_SECTIONS = {
    "programs": (8, "program_stats", "program inputs executions median_us p99_us wall_pct"),
    "device_time": (
        8,
        "device_time",
        "host device span_us compute_us exposed_communication_us hidden_communication_us copy_us "
        "idle_us",
    ),
    "top_ops": (8, "op_stats", "side op_name occurrences self_time_us wall_time_us"),
    "compilations": (
        4,
        "compilations",
        "function_name compilations recompiles duration_us in_steps",
    ),
    "timings": (8, "timing_stats", "phase median_ms min_ms max_ms"),
    "optimizations": (10, "optimizations", "name status speedup pre_run_ms post_run_ms"),
    "placement": (8, "op_placement", "op_name preferred supported cost_weight"),
}


@click.command()
@options.run
@options.with_ledger
@options.with_printer
def show(ledger: Workbench, printer: Printer, run: str) -> None:
    """Show a run on one screen.

    Example: opledger show latest
    """
    tables = ledger.overview(ledger.run(run))
    summary, properties = tables.pop("run"), dict(tables.pop("properties").rows)
    (facts,) = summary.records()
    if printer.format == Format.JSON:
        parts = {name: table.records() for name, table in tables.items()}
        printer.json({**facts, "properties": properties, **parts})
        return
    if printer.format == Format.CSV:
        printer.table(summary)
    else:
        _print_facts(facts, properties, tables, printer)
        for name, (most, view, columns) in _SECTIONS.items():
            rows = tables[name].rows
            if len(rows) > (name == "programs"):  # a lone program is in the line above
                printer.text()
                printer.table(Table(tables[name].columns, rows[:most]), columns.split())
                if len(rows) > most:
                    printer.text(f"{len(rows) - most} more in the view {view}.")
    printer.warnings(message for _, message in tables["warnings"].rows)


def _print_facts(
    facts: dict[str, Any], properties: dict[str, str], tables: dict[str, Table], printer: Printer
) -> None:
    printer.title(f"{facts['name']} ({facts['run_id']})")
    printer.text(phrases.identity(facts))
    brief = {
        k: v for k, v in properties.items() if k != "device_kind" and not k.startswith("report.")
    }
    if brief:
        printer.text(cells.rounded(brief))
    if facts["step_time_us"] is not None or facts["busy_time_us"]:
        counts = tables["step_counts"].rows if facts["step_time_us"] is not None else []
        others = [f"{count} {status}" for status, count in counts if status != "steady"]
        printer.text(phrases.step_time(facts) + (f" (not {', '.join(others)})" if others else ""))
        printer.texts(phrases.pace(tables["step_times"].records()[0]))
    for row in tables["stragglers"].records():
        printer.text(phrases.straggler(row))
