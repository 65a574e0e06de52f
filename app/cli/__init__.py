"""The `opledger` command."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import opledger
from opledger.app.cli import demo, inspect, manage, overview
from opledger.app.cli.options import Db
from opledger.app.cli.output import say

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    demo.demo,
    manage.ingest,
    inspect.runs,
    overview.show,
    inspect.ops,
    inspect.sql,
    inspect.schema,
    manage.label,
    manage.rm,
    manage.rebuild,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"opledger {opledger.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    db: Db = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A ledger of where ML programs spend their time.

    Start with: opledger ingest logs/ --model gpt && opledger ops latest
    """
    if isinstance(db, Path):
        os.environ["OPLEDGER_DB"] = str(db)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    log = logging.getLogger("opledger")
    log.addHandler(_Messages())
    log.setLevel(logging.DEBUG if os.environ.get("OPLEDGER_DEBUG") else logging.INFO)
    log.propagate = False
    try:
        app(prog_name="opledger")
    except opledger.OpledgerError as error:
        say(str(error))
        sys.exit(2)
