"""The commands that sum up one run."""

from typing import Any

import click

from ...api.display import cells, phrases
from ...api.selects import one_run
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer

_TOP_FINDINGS = 3

# Each table's most rows, its view, and its columns.
_SECTIONS = {
    "programs": (8, "program_stats", "program inputs executions median_us p99_us wall_pct"),
    "device_time": (
        8,
        "device_time",
        "host device span_us compute_us exposed_communication_us hidden_communication_us copy_us "
        "idle_us",
    ),
    "idle_causes": (4, "idle_causes", "cause name idle_us per_step_us"),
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
    if facts["step_time_us"] is not None or facts["busy_time_us"]:
        counts = tables["step_counts"].rows if facts["step_time_us"] is not None else []
        others = [f"{count} {status}" for status, count in counts if status != "steady"]
        printer.text(phrases.step_time(facts) + (f" (not {', '.join(others)})" if others else ""))
        printer.texts(phrases.pace(tables["step_times"].records()[0]))
    printer.texts(phrases.throughput(facts))
    printer.texts(phrases.utilization(facts, tables["peaks"].records()[0]))
    printer.texts(phrases.peak_memory(tables["memory"].records()))
    for row in tables["stragglers"].records():
        printer.text(phrases.straggler(row))
    found = tables["findings"].records()
    _print_findings(found[:_TOP_FINDINGS], facts["step_basis"], printer)
    if len(found) > _TOP_FINDINGS:
        printer.text(f"{len(found) - _TOP_FINDINGS} more with `opledger findings`.")
    brief = {
        k: v for k, v in properties.items() if k != "device_kind" and not k.startswith("report.")
    }
    if brief:
        printer.text()
        printer.text(cells.rounded(brief))


@click.command()
@options.run
@options.with_ledger
@options.with_printer
def findings(ledger: Workbench, printer: Printer, run: str) -> None:
    """Say what to look at first in a run, by the time at stake.

    Example: opledger findings latest
    """
    found = ledger.run(run)
    table = ledger.table(one_run.rows("findings", found.run_id), about=[found])
    if printer.is_for_people:
        (facts,) = ledger.table(one_run.rows("runs", found.run_id), about=[]).records()
        printer.title(
            f"{found.name}: {len(table.rows) or 'no'} finding{'s' * (len(table.rows) != 1)}"
        )
        _print_findings(table.records(), facts["step_basis"], printer)
    else:
        printer.table(table)
    printer.warnings(ledger.warnings(found))


def _print_findings(rows: list[dict[str, Any]], basis: str, printer: Printer) -> None:
    for row in rows:
        printer.text()
        printer.text(f"{row['rank']}. {phrases.finding(row, basis)}")
        printer.text(f"   {row['advice']}")
