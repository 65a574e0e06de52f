"""The `show` command: one run on one screen."""

import click

from opledger import Ledger, _selects
from opledger.app import cells
from opledger.app.cli import options
from opledger.app.cli.output import Format, Printer
from opledger.sql.queries import Query

_TOP_OPS = 8


@click.command()
@options.run
@options.with_ledger
@options.with_printer
def show(ledger: Ledger, printer: Printer, run: str) -> None:
    """Show a run on one screen.

    Example: opledger show latest
    """
    run_id = ledger.run(run).run_id
    summary = ledger._table(Query("FROM runs WHERE run_id = ?", [run_id]))
    (facts,) = summary.records()
    properties = dict(ledger._table(_selects.of_run("run_properties", run_id)).rows)
    warnings = ledger._table(_selects.of_run("run_warnings", run_id))
    top_ops = ledger._table(_selects.ops(run_id, idle=False, top=_TOP_OPS))
    if printer.format == Format.JSON:
        parts = {"warnings": warnings.records(), "top_ops": top_ops.records()}
        printer.json({**facts, "properties": properties, **parts})
        return
    if printer.format == Format.CSV:
        printer.table(summary)
    else:
        printer.title(f"{facts['name']} ({run_id})")
        printer.text(cells.rounded(properties))
        printer.table(top_ops, ["side", "op_name", "occurrences", "self_time_us", "wall_time_us"])
    printer.warnings(message for _, message in warnings.rows)
