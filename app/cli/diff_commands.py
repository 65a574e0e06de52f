"""The command that says what changed between two runs."""

from typing import Any

import click

from ...api import Diff
from ...api.display import of_changes
from ...api.display.pages import diff_page
from ...api.selects.changes import GROUPINGS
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
@options.with_formats(*Format)
def diff(ledger: Workbench, printer: Printer, base: str, run: str, top: int, **how: Any) -> None:
    """Say what changed between two runs, per step and device.

    Example: opledger diff latest~1 latest --by scope
    """
    result = ledger.diff(base, run, **how)
    if printer.format == Format.HTML:
        print(diff_page.page(result, ledger.by_class(result), top), end="")
    else:
        print_diff(result, top, printer)


def print_diff(result: Diff, top: int, printer: Printer) -> None:
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
        return
    if printer.is_for_people:
        printer.blocks(*of_changes.diff(result, top))
    else:
        printer.table(result.table)
    printer.warnings(result.warnings)
