"""The command that stores profiles."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from ...api import CaptureError, OpledgerError, Run, ingesting
from ...api.display import phrases
from ...api.display.cells import printable
from ...api.workbench import Workbench
from . import options
from .output import Printer, say

_OUTCOMES = {"added": "Stored", "updated": "Updated", "known": "Already stored:"}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.name
@options.model
@options.device_kind
@options.labels
@options.program
@click.option(
    "--join", is_flag=True, help="The folders are the processes of one job: make one run."
)
@click.option(
    "--join-within",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    default=0,
    help="Make one run of the hosts, or the ranks' folders, that were written this close together.",
)
@options.restore
@click.option("--watch", is_flag=True, help="Keep storing new captures, until Ctrl-C.")
@options.with_ledger
@options.with_printer
def ingest(
    ledger: Workbench,
    printer: Printer,
    paths: tuple[str, ...],
    join: bool,
    join_within: float,
    restore: bool,
    watch: bool,
    **described: Any,
) -> None:
    """Store profiles: files, folders, archives or URLs.

    The files of one job become one run.

    Example: opledger ingest logs/ --model gpt --label batch=32
    """
    # On import, NumPy's BLAS starts threads that spin for a while. Ingest does not need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    joining = ingesting.Joining(join_within, join)
    if watch and restore:
        raise OpledgerError("--restore is for one ingest, so it cannot go with --watch.")
    if watch:
        _watch(ledger, paths, ingesting.watch(ledger.path, paths, joining, **described), printer)
        return
    found, failed = [], False
    with _progress_bar() as progress:
        for outcome in ingesting.ingest_each(
            ledger.path, paths, progress, joining, restore, **described
        ):
            if isinstance(outcome, CaptureError):
                say(str(outcome))
                failed = True
            else:
                _announce(outcome)
                found.append(outcome)
    if stored := [run for run in found if run.status != "removed"]:
        _print_stored(ledger, stored, printer)
    if failed:
        sys.exit(2)


def _announce(run: Run) -> None:
    if run.status == "removed":
        say(f"Passed over {run.name}, which was removed. --restore brings it back.")
    else:
        say(f"{_OUTCOMES[run.status]} {run.name} ({run.run_id})")


def _watch(
    ledger: Workbench,
    paths: tuple[str, ...],
    outcomes: Iterator[Run | OpledgerError],
    printer: Printer,
) -> None:
    with suppress(KeyboardInterrupt):
        say(f"Watching {', '.join(paths)}. Press Ctrl-C to stop.")
        for outcome in outcomes:
            if isinstance(outcome, Run):
                _announce(outcome)
                printer.warnings(ledger.warnings(outcome))
            else:
                say(str(outcome))


def _print_stored(ledger: Workbench, stored: list[Run], printer: Printer) -> None:
    table, warnings, latest = ledger.ingested(stored)
    shown = ["name", "model", "device_kind", "device_count", "event_count", "step_time_us"]
    printer.table(table, shown)
    printer.warnings(warnings)
    for row in table.records():
        if row["is_pruned"]:
            say(phrases.pruned(row["name"]))
    if any(run.status == "added" for run in stored) and latest not in stored:
        say(f"`latest` is still {latest}, which was captured later.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for captures", total=1)
        yield lambda name, done: bar.update(task, description=printable(name), completed=done)
