"""The `opledger` command."""

import gc
import importlib
import io
import logging
import os
import sys

import click

from ... import api
from ...api import address_space
from ...api.schema import suggestion
from . import options
from .output import ignore_broken_pipes, prints_unicode, say

# Each command and its module, which is imported only when the command is used.
COMMANDS = {
    "demo": "demo",
    "ingest": "ingest",
    "runs": "inspect",
    "show": "overview",
    "findings": "overview",
    "ops": "inspect",
    "diff": "diff_commands",
    "compare": "side_by_side",
    "matrix": "side_by_side",
    "history": "history_commands",
    "check": "history_commands",
    "bisect": "bisect",
    "sql": "inspect",
    "schema": "inspect",
    "ui": "ui",
    "record": "record",
    "bench": "bench",
    "plan": "plan",
    "optimize": "optimize",
    "export": "export",
    "label": "manage",
    "peaks": "peaks",
    "rm": "manage",
    "prune": "manage",
    "rebuild": "manage",
    "lake": "lake",
}
_RUN_USERS_CODE = ("record", "bisect", "bench", "plan", "optimize")
_INTERRUPTED = 130
_LEAST_INGEST_MIB = 410  # of address space, for NumPy and the threads of two DuckDBs


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in COMMANDS:
            ctx.fail(f"There is no command {name!r}.{suggestion(name, COMMANDS)}")
        module = importlib.import_module(f"{__name__}.{COMMANDS[name]}")
        command: click.Command = getattr(module, name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@options.db_option
@click.version_option(api.__version__, message="opledger %(version)s")
def cli(db: str | None) -> None:
    """A ledger of where ML programs spend their time.

    Start with: opledger ingest logs/ --model gpt && opledger ops latest

    RUN is a run's name, its id or the start of it, latest, latest~N, or a git revision.
    """
    context = click.get_current_context()
    if context.invoked_subcommand != "record":  # a recorded script must get the real streams
        ignore_broken_pipes()
    if context.invoked_subcommand not in _RUN_USERS_CODE:
        # Imports, readers and results make many objects and few cycles.
        gc.set_threshold(200_000)
        context.call_on_close(gc.freeze)  # saves 15 ms of garbage collection at exit
        address_space.economize()
    if context.invoked_subcommand == "ingest":
        address_space.require_room(_LEAST_INGEST_MIB)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    log = logging.getLogger("opledger")
    log.addHandler(_Messages())
    log.setLevel(logging.DEBUG if os.environ.get("OPLEDGER_DEBUG") else logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper) and not prints_unicode():
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        cli(prog_name="opledger", standalone_mode=False)
    except api.OpledgerError as error:
        say(str(error))
        sys.exit(2)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except Exception as error:
        # DuckDB reports Ctrl-C as a RuntimeError.
        is_interrupt = isinstance(error, RuntimeError) and "interrupted" in str(error).lower()
        if is_interrupt or isinstance(error, click.Abort):
            say("Interrupted. Every run is either stored whole or not at all.")
            sys.exit(_INTERRUPTED)
        if not (shortage := address_space.shortage(error)):
            raise
        say(shortage)
        sys.exit(2)
