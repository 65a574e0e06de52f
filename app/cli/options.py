"""The arguments and options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import click

from ...api import OpledgerError
from ...api.workbench import Workbench
from .output import Format, Printer

Command = Callable[..., None]

db_option = click.option(
    "--db", metavar="FILE", help="The warehouse. Default: $OPLEDGER_DB, else ./opledger.duckdb."
)


def parse_labels(_context: object, _parameter: object, pairs: Iterable[str]) -> dict[str, str]:
    labels = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise OpledgerError(f"{pair!r} is not a label. Write KEY=VALUE.")
        labels[key] = value
    return labels


def _labels_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "--label", "labels", metavar="KEY=VALUE", multiple=True, callback=parse_labels, help=help
    )


run = click.argument("run", default="latest")
name = click.option("--name", help="The run's unique name.")
model = click.option("--model", help="The model to file the run under.")
device_kind = click.option("--device-kind", help="The kind of device, if the file does not say.")
labels = _labels_option("A label. Repeatable.")
program = click.option("--program", help="The program or annotation that makes the steps.")
device_filter = click.option("--device-kind", help="Only runs whose device kind contains this.")
label_filter = _labels_option("Only runs with this label. Repeatable.")
busy_only = click.option(
    "--busy-only", is_flag=True, help="Leave out the time in which the devices waited."
)
restore = click.option(
    "--restore", is_flag=True, help="Bring back removed runs, and the events of pruned ones."
)
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def with_ledger(command: Command) -> Command:
    """Adds --db, and passes the command a `ledger`."""

    @db_option
    @functools.wraps(command)
    def wrapped(db: str | None, **arguments: Any) -> None:
        before_command = click.get_current_context().find_root().params["db"]
        command(ledger=Workbench(db or before_command), **arguments)

    return wrapped


def with_formats(*formats: Format) -> Callable[[Command], Command]:
    """Adds --format, --pretty and --wide, and passes the command a `printer`."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--format",
            type=click.Choice([each.value for each in formats], case_sensitive=False),
            default=Format.TABLE.value,
            help="How to print the result.",
        )
        @click.option("--pretty", is_flag=True, help="Round CSV and line up its columns.")
        @click.option("--wide", is_flag=True, help="Do not cut tables to fit the terminal.")
        @functools.wraps(command)
        def wrapped(format: str, pretty: bool, wide: bool, **arguments: Any) -> None:
            printer = Printer(Format(format), pretty, wide)
            click.get_current_context().call_on_close(printer.say_what_was_cut)
            command(printer=printer, **arguments)

        return wrapped

    return decorate


with_printer = with_formats(Format.TABLE, Format.CSV, Format.JSON, Format.MARKDOWN)


def confirm() -> None:
    try:
        agreed = click.confirm("Go ahead?", err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise OpledgerError("Nothing was changed. Pass --yes to go ahead without being asked.")
