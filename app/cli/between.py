"""The command that says what changed between two runs."""

from typing import Any

import click

from ...api.analysis.diff import Diff, rest_us
from ...api.display import cells, diff_columns, phrases
from ...api.selects.changes import GROUPINGS
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer


@click.command()
@click.argument("base")
@click.argument("run")
@click.option("--by", type=click.Choice(GROUPINGS), default="op", help="What a row is.")
@click.option(
    "--top", type=click.IntRange(min=0), default=15, help="Rows in a table; 0 for all. Default: 15."
)
@options.busy_only
@options.with_ledger
@options.with_printer
def diff(ledger: Workbench, printer: Printer, base: str, run: str, top: int, **how: Any) -> None:
    """Say what changed between two runs, per step and device.

    Example: opledger diff latest~1 latest --by scope
    """
    print_diff(ledger.diff(base, run, **how), top, printer)


def print_diff(result: Diff, top: int, printer: Printer) -> None:
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
        return
    printer.title(f"{result.base.name} → {result.run.name}")
    printer.text(phrases.headline(result))
    printer.texts(phrases.beside_headline(result))
    printer.text()
    if printer.is_for_people:
        if result.judged in ("period", "mean period"):
            printer.table(result.gaps_table, diff_columns.shown(result.gaps_table))
            printer.text()
        if result.programs_table.rows and result.programs_table is not result.table:
            print_programs(result.programs_table, top, printer)
            printer.text()
        _print_rows(result, top, printer)
        if diff_columns.tells_of_idle(result):
            printer.text()
            printer.text("Idle time, by what the host was doing:")
            printer.text()
            idle = result.idle_table
            printer.table(Table(idle.columns, idle.rows[: top or None]), idle.columns)
    else:
        printer.table(result.table)
    if result.differences_table.rows and printer.is_for_people:
        printer.text()
        printer.table(result.differences_table)
    printer.warnings(result.warnings)


def print_programs(programs: Table, top: int, printer: Printer) -> None:
    executed = programs.columns.index("program")
    rows = [row for row in programs.rows if row[executed]]
    printer.table(Table(programs.columns, rows[: top or None]), diff_columns.shown(programs))
    if top and len(rows) > top:
        printer.text(f"{len(rows) - top:,} more programs; `diff --by program --top 0` shows all.")


def _print_rows(result: Diff, top: int, printer: Printer) -> None:
    table = result.table
    is_tree = diff_columns.is_tree(table)
    rows = diff_columns.as_tree(table, top) if is_tree else table.rows[: top or None]
    printer.table(Table(table.columns, rows), diff_columns.shown(table))
    if left_out := len(table.rows) - len(rows):
        rest = cells.duration(rest_us(result, len(rows)), signed=True)
        printer.text()
        printer.text(
            f"{left_out:,} more rows{f' make up {rest}' * (not is_tree)}; --top 0 shows all."
        )
