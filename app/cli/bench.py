"""The command that makes a performance report."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from typing import Any

import click

from ...api import OpledgerError
from ...api.measure.benchmark import STATISTICS, benchmark
from ...api.measure.scripts import load_target
from ...api.selects import ops
from ...api.workbench import Workbench
from . import options
from .inspect import print_ops
from .output import Printer, say

_OPS_SHOWN = 10


def _parse_options(_context: object, _parameter: object, pairs: Iterable[str]) -> dict[str, object]:
    parsed = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise OpledgerError(f"{pair!r} is not a compiler option. Write NAME=VALUE.")
        parsed[key] = _typed(text)
    return parsed


def _typed(text: str) -> object:
    """XLA refuses text where it expects a boolean or a number."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


@click.command()
@click.argument("target")
@click.option("--device", help="Where to run, as cpu or gpu:1. Default: where the arguments are.")
@click.option(
    "--compiler-option",
    "compiler_options",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_options,
    help="An XLA compiler option. Repeatable.",
)
@click.option("--budget-s", type=float, default=5.0, help="Seconds to measure for. Default: 5.")
@click.option(
    "--statistic",
    type=click.Choice([*STATISTICS, "all"], case_sensitive=False),
    default="median",
    help="What the table shows. Default: median.",
)
@click.option("--trace/--no-trace", default=True, help="Attach op statistics from a trace.")
@options.name
@options.model
@options.labels
@options.with_ledger
@options.with_printer
def bench(
    ledger: Workbench, printer: Printer, target: str, statistic: str, **settings: Any
) -> None:
    """Time a function's compilation, loads and predictions.

    TARGET is FILE.py:FUNCTION or MODULE:FUNCTION, which returns the callable and its arguments.

    Example: opledger bench model.py:build --model gpt --budget-s 10
    """
    with redirect_stdout(sys.stderr):  # what the user's code prints is not the result
        function, arguments = load_target(target)
        report = benchmark(function, *arguments, db=ledger, **settings)
    say(f"Stored {report.run.name} ({report.run.run_id})")
    shown = STATISTICS.values() if statistic == "all" else [STATISTICS[statistic]]
    printer.table(report.table, ["phase", "samples", *shown])
    if settings["trace"] and printer.is_for_people:
        printer.text()
        query = ops.grouped(report.run.run_id, "op", idle=False, side="device", top=_OPS_SHOWN)
        print_ops(ledger, report.run, query, "op", None, printer)
    printer.warnings(report.warnings)
