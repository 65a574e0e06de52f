"""The commands that change the warehouse."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from ...api import CaptureError, Ledger, OpledgerError, Run
from ...api.analysis import comparability
from ...sql.queries import Query, Table, fetch
from ...sql.store.runs import Description, resolve
from . import options
from .output import Printer, say

_PRUNED = "{} was pruned. To have its events again, `opledger rm` it and ingest its capture."
_OUTCOMES = {"added": "Stored", "updated": "Updated", "known": "Already stored:"}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.name
@options.model
@options.device_kind
@options.labels
@options.program
@click.option(
    "--join-within",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    default=0,
    help="Make one run of different hosts in timestamp folders this close together.",
)
@click.option("--watch", is_flag=True, help="Keep storing new captures, until Ctrl-C.")
@options.with_ledger
@options.with_printer
def ingest(
    ledger: Ledger,
    printer: Printer,
    paths: tuple[str, ...],
    join_within: float,
    watch: bool,
    **described: Any,
) -> None:
    """Store profiles: files, folders, archives or URLs.

    Each capture folder becomes one run.

    Example: opledger ingest logs/ --model gpt --label batch=32
    """
    description = Description(**described)
    # Importing NumPy would start threads that spin for a while, and nothing here multiplies.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if watch:
        _watch(ledger, paths, description, join_within, printer)
        return
    stored, failed = [], False
    # Imports and readers make many objects and few cycles, so collecting often is wasted time.
    gc.set_threshold(200_000)
    with _progress_bar() as progress:
        for outcome in ledger._ingest(paths, description, progress, join_within):
            if isinstance(outcome, CaptureError):
                say(str(outcome))
                failed = True
            else:
                _announce(outcome)
                stored.append(outcome)
    if stored:
        _print_stored(ledger, stored, printer)
    gc.freeze()  # likewise on the way out
    if failed:
        sys.exit(2)


def _announce(run: Run) -> None:
    say(f"{_OUTCOMES[run.status]} {run.name} ({run.run_id})")


def _watch(
    ledger: Ledger,
    paths: tuple[str, ...],
    description: Description,
    join_within: float,
    printer: Printer,
) -> None:
    from ...ingest.load.watching import Watcher

    watcher = Watcher(ledger.path, paths, description, join_within)
    with suppress(KeyboardInterrupt):
        say(f"Watching {', '.join(paths)}. Press Ctrl-C to stop.")
        for outcome in watcher.follow():
            if isinstance(outcome, Run):
                _announce(outcome)
                printer.warnings(ledger._warnings(outcome))
            else:
                say(str(outcome))


def _print_stored(ledger: Ledger, stored: list[Run], printer: Printer) -> None:
    status = {run.run_id: run.status for run in reversed(stored)}
    query = Query(
        "FROM runs WHERE list_contains(?, run_id) ORDER BY started_at, name", [list(status)]
    )
    with ledger._reading() as connection:
        runs, warnings = fetch(connection, query), comparability.run_warnings(connection, stored)
        latest = resolve(connection, "latest")
    table = Table([*runs.columns, "status"], [(*row, status[row[0]]) for row in runs.rows])
    shown = ["name", "model", "device_kind", "device_count", "event_count", "step_time_us"]
    printer.table(table, shown)
    printer.warnings(warnings)
    for row in runs.records():
        if row["is_pruned"]:
            say(_PRUNED.format(row["name"]))
    if latest not in stored and "added" in status.values():
        say(f"`latest` is still {latest}, which was captured later.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from ..cells import printable

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking for captures", total=1)
        yield lambda name, done: bar.update(task, description=printable(name), completed=done)


@click.command()
@click.argument("run")
@click.argument("labels", metavar="[KEY=VALUE]...", nargs=-1, callback=options.parse_labels)
@options.name
@options.model
@options.device_kind
@options.with_ledger
def label(ledger: Ledger, run: str, labels: dict[str, str], **fields: str | None) -> None:
    """Change a run's labels, name, model or device kind.

    KEY= deletes a label.

    Example: opledger label latest batch=32 note= --name baseline
    """
    if not labels and all(value is None for value in fields.values()):
        raise OpledgerError("Nothing to change. Give KEY=VALUE, --name, --model or --device-kind.")
    changed = ledger.label(run, {key: value or None for key, value in labels.items()}, **fields)
    say(f"Changed {changed.name}.")


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@options.yes
@options.with_ledger
def rm(ledger: Ledger, runs: tuple[str, ...], yes: bool) -> None:
    """Delete runs. Their capture files are not touched.

    Example: opledger rm latest --yes
    """
    found = ledger._resolve(runs)
    names = ", ".join(run.name for run in found)
    if not yes:
        say(f"This deletes {names}.")
        options.confirm()
    ledger.remove(*found)
    say(f"Deleted {names}.")


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@options.program
@options.with_ledger
def rebuild(ledger: Ledger, runs: tuple[str, ...], program: str | None) -> None:
    """Compute statistics again from the stored events.

    With no RUN, it rebuilds every run, as is due after some upgrades.

    Example: opledger rebuild latest --program jit_train_step
    """
    rebuilt = ledger.rebuild(*runs, program=program)
    say(f"Rebuilt {len(rebuilt)} run(s).")
    for run in ledger._resolve(runs):
        if run not in rebuilt:
            say(_PRUNED.format(run))


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option(
    "--older-than",
    metavar="DAYS",
    type=click.FloatRange(min=0),
    help="Only runs captured longer ago. With no RUN or --keep, the default is 30.",
)
@click.option("--keep", type=click.IntRange(min=0), help="Spare each model's newest N runs.")
@click.option("--model", help="Only this model's runs.")
@options.yes
@options.with_ledger
def prune(
    ledger: Ledger,
    runs: tuple[str, ...],
    older_than: float | None,
    keep: int | None,
    model: str | None,
    yes: bool,
) -> None:
    """Drop old runs' raw events, and give the disk space back.

    Their statistics stay. Space left by `rm` is given back too.

    Example: opledger prune --older-than 90 --keep 10
    """
    rows = ledger._prunable(runs, older_than, keep, model).records()
    chosen = [Run(row["run_id"], row["name"]) for row in rows]
    if chosen:
        events = sum(row["event_count"] for row in rows)
        say(f"This drops the {events:,} events of {', '.join(map(str, chosen))}.")
        say("Their statistics stay, but can no longer be rebuilt.")
        if not yes:
            options.confirm()
    before = _megabytes(ledger)
    ledger._prune(chosen)
    say(f"Pruned {len(chosen)} run(s). The file went from {before} to {_megabytes(ledger)}.")


def _megabytes(ledger: Ledger) -> str:
    return f"{ledger.path.stat().st_size / 1e6 if ledger.path.exists() else 0:,.1f} MB"
