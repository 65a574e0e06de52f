"""The `lake` commands: runs as Parquet files, for more than one machine."""

import sys
from collections import Counter
from typing import Any

import click

from ...api import CaptureError, OpledgerError
from ...api.lakes import SharedLake
from ...api.tables import Table
from ...api.workbench import Workbench
from . import manage, options
from .output import Printer, say

_folder = click.argument("folder", metavar="DIR")
_master = click.option("--master", metavar="URL", help="A Spark cluster. Default: this machine.")


@click.group()
def lake() -> None:
    """Keep runs as Parquet files that many machines share.

    DIR is a folder or a URL. Commands that only read also take it as --db.

    Example: opledger lake export s3://team/profiles
    """


@lake.command()
@_folder
@click.option(
    "--restore",
    metavar="RUN",
    multiple=True,
    help="Bring back a run that `lake rm` deleted. Repeatable.",
)
@options.with_ledger
def export(ledger: Workbench, folder: str, restore: tuple[str, ...]) -> None:
    """Write the warehouse's new and changed runs to a lake.

    Example: opledger lake export lake/
    """
    target = SharedLake(folder)
    say(_tally(target, target.export(ledger, restore)))


@lake.command()
@_folder
@click.argument("query")
@click.option(
    "--engine", type=click.Choice(["duckdb", "spark"]), default="duckdb", help="Default: duckdb."
)
@_master
@options.with_printer
def sql(printer: Printer, folder: str, query: str, engine: str, master: str | None) -> None:
    """Run one read-only SQL query on a lake.

    A QUERY of - is read from stdin.

    Example: opledger lake sql lake/ "SELECT name, step_time_us FROM runs"
    """
    if master is not None and engine != "spark":
        raise OpledgerError("--master names a Spark cluster. Add --engine spark.")
    text = sys.stdin.read() if query == "-" else query
    table = SharedLake(folder).table(text, on_spark=engine == "spark", master=master)
    printer.table(table, units=False)


@lake.command()
@_folder
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@_master
@options.model
@options.device_kind
@options.labels
@options.restore
@options.with_printer
def ingest(
    printer: Printer,
    folder: str,
    paths: tuple[str, ...],
    master: str | None,
    restore: bool,
    **described: Any,
) -> None:
    """Store profiles in a lake, spread over Spark executors.

    Example: opledger lake ingest lake/ logs/ --model gpt
    """
    target = SharedLake(folder)
    outcomes = target.ingest(paths, master, restore, **described)
    stored = [each for each in outcomes if not isinstance(each, CaptureError)]
    if stored:
        rows = [(run.run_id, run.name, run.status) for run in stored]
        printer.table(Table(["run_id", "name", "status"], rows))
        say(_tally(target, Counter(run.status for run in stored)))
    if failures := [str(each) for each in outcomes if isinstance(each, CaptureError)]:
        raise CaptureError("\n".join(failures))


@lake.command()
@_folder
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@options.yes
@click.pass_context
def rm(context: click.Context, folder: str, runs: tuple[str, ...], yes: bool) -> None:
    """Delete runs from a lake, with their files.

    Example: opledger lake rm lake/ latest --yes
    """
    SharedLake(folder).check()
    context.invoke(manage.rm, db=folder, runs=runs, yes=yes)


@lake.command()
@_folder
def compact(folder: str) -> None:
    """Make a lake's index anew. Writing to a lake keeps it up by itself.

    Example: opledger lake compact lake/
    """
    target = SharedLake(folder)
    say(f"{target.location}: {target.compact():,} run(s) in the index.")


def _tally(target: SharedLake, statuses: Counter[str]) -> str:
    removed = statuses["removed"]
    left_out = (
        f" {removed:,} that `lake rm` deleted stay out; --restore brings them back."
        if removed
        else ""
    )
    return (
        f"{target.location}: {statuses['added']:,} run(s) added, {statuses['updated']:,} updated, "
        f"{statuses['known']:,} already there.{left_out}"
    )
