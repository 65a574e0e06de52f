"""The commands that sum up one run."""

import click

from ...api.display import cells, of_run
from ...api.display.blocks import Prose
from ...api.selects import one_run
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer


@click.command()
@options.run
@options.with_ledger
@options.with_printer
def show(ledger: Workbench, printer: Printer, run: str) -> None:
    """Show a run on one screen.

    Example: opledger show latest
    """
    found = ledger.run(run)
    if printer.is_for_people:
        overview = ledger.without_charts(found)
        printer.blocks(*of_run.summary(overview))
        printer.warnings(overview.warnings)
        return
    tables = ledger.overview(found)
    summary, properties = tables.pop("run"), dict(tables.pop("properties").rows)
    if printer.format == Format.JSON:
        parts = {name: table.records() for name, table in tables.items()}
        printer.json({**summary.records()[0], "properties": properties, **parts})
    else:
        printer.table(summary)
        printer.warnings(message for _, message in tables["warnings"].rows)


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
        count = cells.counted(table.height, "finding") if table.rows else "no findings"
        title = f"{found.name}: {count}"
        printer.blocks(Prose([], title), *of_run.findings(table.records(), facts["step_basis"]))
    else:
        printer.table(table)
    printer.warnings(ledger.warnings(found))
