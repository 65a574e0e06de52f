"""The `history` and `check` commands, which compare runs with a model's earlier ones."""

import sys
from typing import Any

import click

from ...api.analysis.followed import VALUES
from ...api.analysis.verdict import exit_status
from ...api.analysis.work_gate import TOLERANCE_PCT
from ...api.display import of_changes
from ...api.display.blocks import Prose
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer


@click.command()
@click.option("--model", required=True, help="The model whose runs to follow.")
@click.option("--op", help="Follow this op instead of the step time.")
@click.option("--scope", help="Follow this scope, with those below it.")
@click.option("--category", help="Follow this category.")
@click.option("--program", help="Follow this program's median execution.")
@click.option(
    "--value", type=click.Choice(list(VALUES)), default="time", help="What to follow, per step."
)
@click.option("--branch", metavar="REVISION", help="Follow this branch. Default: the default one.")
@click.option("--series", type=int, metavar="N", help="Which of the model's series to follow.")
@options.busy_only
@options.device_filter
@options.label_filter
@options.with_ledger
@options.with_printer
def history(ledger: Workbench, printer: Printer, model: str, **filters: Any) -> None:
    """Follow a model from run to run, and find lasting shifts.

    Example: opledger history --model gpt --scope attention --value flops
    """
    found = ledger.history(model, **filters)
    if printer.is_for_people:
        printer.blocks(Prose([], f"{model}: {found.subject}"), *of_changes.history(found))
    else:
        printer.table(found.table)
    printer.warnings(found.warnings)


@click.command()
@options.run
@click.option(
    "--against",
    metavar="RUN|REVISION",
    help="The baseline. Default: the model's runs of earlier commits on the default branch.",
)
@click.option("--allow-no-baseline", is_flag=True, help="Pass a run that has no baseline yet.")
@click.option("--budget-ms", type=float, metavar="MS", help="Fail if a step takes longer.")
@options.busy_only
@click.option("--work", is_flag=True, help="Ignore time, and fail if the run does more work.")
@click.option(
    "--tolerance-pct",
    type=float,
    metavar="PCT",
    help=f"The growth that --work allows. Default: {TOLERANCE_PCT:g}.",
)
@options.label_filter
@options.with_ledger
@options.with_printer
def check(
    ledger: Workbench, printer: Printer, run: str, against: str | None, **limits: Any
) -> None:
    """Exit with 1 if a run is slower than its baseline, over budget, or does more work.

    Exit with 2 if it looks over 10% slower and the noise is too large to tell.

    Example: opledger check latest --against main --format markdown
    """
    result = ledger.check(run, against=against, **limits)
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
    elif printer.is_for_people:
        lead = Prose(result.reasons, of_changes.outcome(result))
        printer.blocks(lead, *of_changes.check_grids(result))
    else:
        printer.table(of_changes.check_row(result))
    printer.warnings(result.warnings)
    if not result.passed:
        sys.exit(exit_status(result.verdict, result.passed))
