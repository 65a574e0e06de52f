"""The command that tries changes to a function."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ... import api
from ...api import OpledgerError
from ...api.measure.optimize import ATOL, BUDGET_S, RTOL
from ...api.measure.scripts import load_target
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer, say


@click.command()
@click.argument("target")
@click.option("--donate", is_flag=True, help="Let the result donate its arguments.")
@click.option("--rtol", default=RTOL, show_default=True, help="Relative tolerance.")
@click.option("--atol", default=ATOL, show_default=True, help="Absolute tolerance.")
@click.option("--device", help="Where to run, as cpu or gpu:1.")
@click.option("--budget-s", default=BUDGET_S, show_default=True, help="Seconds to spend.")
@click.option(
    "--report",
    "file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the report here, as JSON.",
)
@options.name
@options.model
@options.labels
@options.with_ledger
@options.with_printer
def optimize(
    ledger: Workbench, printer: Printer, target: str, file: Path | None, **settings: Any
) -> None:
    """Try changes to a function, and report which make it faster.

    TARGET is FILE.py:NAME or MODULE:NAME, a function that returns the callable and its arguments.

    Example: opledger optimize model.py:build --rtol 0.01 --report report.json
    """
    if file and not file.parent.is_dir():
        raise OpledgerError(f"Cannot write {file}: there is no folder {file.parent}.")
    # What the user's code prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        function, args = load_target(target)
        report = api.optimize(function, *args, db=ledger, **settings).report
    if printer.format == Format.JSON:
        print(report.to_json())
    else:
        rows = report.optimizations
        table = Table(list(rows[0]), [tuple(row.values()) for row in rows])
        printer.table(table, ["name", "status", "speedup", "pre_run_ms", "post_run_ms", "reason"])
        overall = report.to_dict()["overall"]
        printer.text()
        printer.text(
            "Overall: {baseline} to {optimized}, a speed-up of {speedup}.".format(**overall)
        )
    say(f"Stored as {report.run.name}.")
    if file:
        try:
            file.write_text(report.to_json() + "\n", "utf-8")
        except OSError as error:
            raise OpledgerError(f"Cannot write {file}: {error.strerror}.") from error
