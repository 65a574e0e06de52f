"""The command that prints a function's compute plan."""

from typing import Any

import click

from ... import api
from ...api.measure.scripts import load_target
from ...api.selects import one_run, reports
from ...api.workbench import Workbench
from . import options
from .output import Printer, say


@click.command()
@click.argument("target")
@click.option("--device", help="The device to plan for, such as cpu or gpu:1. Default: JAX's.")
@options.name
@options.model
@options.labels
@options.with_ledger
@options.with_printer
def plan(ledger: Workbench, printer: Printer, target: str, **settings: Any) -> None:
    """Show where each op can run, and its cost, without running it.

    TARGET names a function that returns the callable and its arguments.

    Example: opledger plan model.py:build --model gpt
    """
    function, arguments = load_target(target)
    made = api.plan(function, *arguments, db=ledger, **settings)
    if printer.is_for_people:
        table = ledger.table(reports.units_by_state(made.run.run_id))
        printer.table(table, table.columns)
    else:
        printer.table(ledger.table(one_run.rows("op_placement", made.run.run_id, with_id=True)))
    printer.warnings(made.warnings)
    say(f"Stored as {made.run.name}.")
