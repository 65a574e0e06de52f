"""The commands that change the warehouse."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import opledger
from opledger import CaptureError, Ledger, OpledgerError, Run
from opledger.app.cli import options
from opledger.app.cli.inspect import warnings_of
from opledger.app.cli.output import Format, Printer, say
from opledger.sql.queries import Query, Table
from opledger.sql.runs import Description

_OUTCOMES = {"added": "Stored", "updated": "Updated", "known": "Already stored:"}


def ingest(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, capture folders or log trees.")
    ],
    name: options.Name = None,
    model: options.Model = None,
    device_kind: options.DeviceKind = None,
    label: options.Labels = None,
    program: options.Program = None,
    db: options.Db = None,
    format: options.OutputFormat = Format.TABLE,
    pretty: options.Pretty = False,
) -> None:
    """Store profiles. Each capture folder becomes one run.

    Example: opledger ingest logs/ --model gpt --label batch=32
    """
    ledger = opledger.connect(db)
    description = Description(name, model, device_kind, program, options.parse_labels(label))
    stored, failed = [], False
    with _progress_bar() as progress:
        for outcome in ledger._ingest(paths, description, progress):
            if isinstance(outcome, CaptureError):
                say(str(outcome))
                failed = True
            else:
                say(f"{_OUTCOMES[outcome.status]} {outcome.name} ({outcome.run_id})")
                stored.append(outcome)
    if stored:
        _print_stored(ledger, stored, Printer(format, pretty))
    raise typer.Exit(2 if failed else 0)


def _print_stored(ledger: Ledger, stored: list[Run], printer: Printer) -> None:
    status = {run.run_id: run.status for run in reversed(stored)}
    runs = ledger._table(
        Query("FROM runs WHERE list_contains(?, run_id) ORDER BY started_at, name", [list(status)])
    )
    table = Table([*runs.columns, "status"], [(*row, status[row[0]]) for row in runs.rows])
    shown = ["name", "model", "device_kind", "device_count", "event_count", "step_time_us"]
    printer.table(table, shown)
    printer.warnings(warnings_of(ledger, *stored))


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from opledger.app.cells import printable

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for captures", total=1)
        yield lambda name, done: bar.update(task, description=printable(name), completed=done)


def label(
    run: options.RunArgument,
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE...", help="KEY= deletes the label.")
    ] = None,
    name: options.Name = None,
    model: options.Model = None,
    device_kind: options.DeviceKind = None,
    db: options.Db = None,
) -> None:
    """Change a run's labels, name, model or device kind.

    Example: opledger label latest batch=32 note= --name baseline
    """
    changes = {key: value or None for key, value in options.parse_labels(labels).items()}
    if not changes and (name, model, device_kind) == (None, None, None):
        raise OpledgerError("Nothing to change. Give KEY=VALUE, --name, --model or --device-kind.")
    changed = opledger.connect(db).label(
        run, changes, name=name, model=model, device_kind=device_kind
    )
    say(f"Changed {changed.name}.")


def rm(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="The runs to delete.")],
    yes: options.Yes = False,
    db: options.Db = None,
) -> None:
    """Delete runs. Their capture files are not touched.

    Example: opledger rm latest --yes
    """
    ledger = opledger.connect(db)
    found = ledger._resolve(runs)
    names = ", ".join(run.name for run in found)
    if not yes:
        say(f"This deletes {names}.")
        options.confirm("Go ahead?")
    ledger.remove(*found)
    say(f"Deleted {names}.")


def rebuild(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN...]", help="Default: every run.")
    ] = None,
    program: options.Program = None,
    db: options.Db = None,
) -> None:
    """Compute statistics again from the stored events, as after an upgrade.

    Example: opledger rebuild latest --program jit_train_step
    """
    rebuilt = opledger.connect(db).rebuild(*runs or (), program=program)
    say(f"Rebuilt {len(rebuilt)} run(s).")
