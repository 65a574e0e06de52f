"""The commands that set runs against each other."""

import click

from ...api.analysis.compare import Comparison
from ...api.analysis.diff import Diff, rest_us
from ...api.selects.changes import GROUPINGS
from ...api.tables import Table
from ...api.workbench import Workbench
from .. import cells, phrases
from . import options
from .output import Format, Printer

_DIFF_COLUMNS = ["name", "base_us", "new_us", "delta_us", "change_pct", "status", "matched_by"]
_CATEGORIES_SHOWN = 10


@click.command()
@click.argument("base")
@click.argument("run")
@click.option("--by", type=click.Choice(GROUPINGS), default="op", help="What a row is.")
@click.option(
    "--top", type=click.IntRange(min=0), default=15, help="Rows in a table; 0 for all. Default: 15."
)
@options.with_ledger
@options.with_printer
def diff(ledger: Workbench, printer: Printer, base: str, run: str, by: str, top: int) -> None:
    """Say what changed between two runs, per step and device.

    Example: opledger diff latest~1 latest --by scope
    """
    print_diff(ledger.diff(base, run, by=by), top, printer)


def print_diff(result: Diff, top: int, printer: Printer) -> None:
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
        return
    printer.title(f"{result.base.name} → {result.run.name}")
    printer.text(phrases.headline(result))
    if outside := phrases.outside_work(result):
        printer.text(outside)
    printer.text()
    rows = result.table.rows[: top or None] if printer.is_for_people else result.table.rows
    printer.table(Table(result.table.columns, rows), _DIFF_COLUMNS)
    if left_out := len(result.table.rows) - len(rows):
        rest = cells.duration(rest_us(result, len(rows)), signed=True)
        printer.text()
        printer.text(f"{left_out:,} more rows make up {rest}; --top 0 shows all.")
    if result.differences_table.rows and printer.is_for_people:
        printer.text()
        printer.table(result.differences_table)
    printer.warnings(result.warnings)


@click.command()
@click.argument("runs", metavar="RUN RUN...", nargs=-1, required=True)
@options.with_ledger
@options.with_printer
def compare(ledger: Workbench, printer: Printer, runs: tuple[str, ...]) -> None:
    """Set runs side by side, across devices and models.

    Example: opledger compare gpt-v4 gpt-v6e gpt-h100
    """
    result = ledger.compare(*runs)
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
        return
    if printer.format == Format.CSV:
        printer.table(result.table)
    else:
        printer.text(f"In common: {cells.rounded(result.common) or 'nothing'}")
        printer.text()
        printer.table(side_by_side(result), units=False)
    printer.warnings(result.warnings)


def side_by_side(result: Comparison) -> Table:
    """A column of text for each run."""
    times = result.table.records()
    rows = [
        *((key, *values) for key, values in result.differing.items()),
        ("step time", *(cells.duration(row["step_time_us"]) for row in times)),
        ("step basis", *(row["step_basis"] for row in times)),
        ("speed-up", *(row["speedup"] and f"{row['speedup']:.2f}x" for row in times)),
        *(
            (f"% {category}", *(cells.readable("share_pct", share) for share in shares))
            for category, shares in list(result.shares().items())[:_CATEGORIES_SHOWN]
        ),
    ]
    return Table(["", *(run.name for run in result.runs)], list(rows))
