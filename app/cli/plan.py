"""The command that prints a function's compute plan."""

from typing import Any

import click

from ... import api
from ...api import Ledger
from ...ingest.live.targets import load_target
from ...sql.queries import Query
from . import options
from .output import Printer, say

_FOR_PEOPLE = """
SELECT
    position, op_name, coalesce(preferred, 'nowhere') AS runs_on,
    list(unit ORDER BY unit) FILTER (state = 'could run') AS could_run,
    list(unit ORDER BY unit) FILTER (state = 'cannot') AS cannot,
    list(unit ORDER BY unit) FILTER (state = 'unknown') AS unknown,
    100 * cost_weight AS cost_pct
FROM op_placement JOIN op_support USING (run_id, position, op_name)
WHERE run_id = ?
GROUP BY position, op_name, preferred, cost_weight
ORDER BY position
"""


@click.command()
@click.argument("target")
@click.option("--device", help="The device to plan for, such as cpu or gpu:1. Default: JAX's.")
@options.name
@options.model
@options.labels
@options.with_ledger
@options.with_printer
def plan(ledger: Ledger, printer: Printer, target: str, **settings: Any) -> None:
    """Show where each op can run, and its cost, without running it.

    TARGET names a function that returns the callable and its arguments.

    Example: opledger plan model.py:build --model gpt
    """
    function, arguments = load_target(target)
    made = api.plan(function, *arguments, db=ledger, **settings)
    if printer.is_for_people:
        table = ledger._table(Query(_FOR_PEOPLE, [made.run.run_id]))
        printer.table(table, table.columns)
    else:
        printer.table(ledger._table(made._rows("op_placement", "position")))
    printer.warnings(made.warnings)
    say(f"Stored as {made.run.name}.")
