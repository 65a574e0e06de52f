"""The `opledger` command."""

import logging
import os
import sys

import click

import opledger
from opledger.app.cli import between, demo, inspect, manage, options, over_time, overview, ui
from opledger.app.cli.output import say

COMMANDS = (
    demo.demo,
    manage.ingest,
    inspect.runs,
    overview.show,
    inspect.ops,
    between.diff,
    between.compare,
    over_time.history,
    over_time.check,
    ui.ui,
    inspect.sql,
    inspect.schema,
    manage.label,
    manage.rm,
    manage.rebuild,
)
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@options.db_option
@click.version_option(opledger.__version__, message="opledger %(version)s")
def cli(db: str | None) -> None:
    """A ledger of where ML programs spend their time.

    Start with: opledger ingest logs/ --model gpt && opledger ops latest

    RUN is a run's name, its id or the start of it, latest, or latest~N.
    """


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    log = logging.getLogger("opledger")
    log.addHandler(_Messages())
    log.setLevel(logging.DEBUG if os.environ.get("OPLEDGER_DEBUG") else logging.INFO)
    log.propagate = False
    try:
        cli(prog_name="opledger", standalone_mode=False)
    except opledger.OpledgerError as error:
        say(str(error))
        sys.exit(2)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, RuntimeError) as error:
        # DuckDB reports Ctrl-C as a RuntimeError.
        if not isinstance(error, click.Abort) and "interrupted" not in str(error).lower():
            raise
        say("Interrupted. Every run is either stored whole or not at all.")
        sys.exit(_INTERRUPTED)
