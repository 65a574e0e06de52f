"""The command that profiles an unchanged script."""

import sys
from typing import Any

import click

from ...api.measure import scripts
from ...api.workbench import Workbench
from . import options

framework = click.option(
    "--framework",
    type=click.Choice(scripts.FRAMEWORKS),
    help="The one to trace, if the script imports both. Default: JAX.",
)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("script")
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--after", metavar="SECONDS", default=0.0, help="Start this long into the script.")
@click.option("--duration", metavar="SECONDS", type=float, help="Stop tracing after this long.")
@click.option("--log-dir", metavar="DIR", help="Keep the capture under this folder.")
@framework
@click.option(
    "--python-tracer",
    is_flag=True,
    help="Also record Python's calls, which slows them. PyTorch needs it for modules and lines.",
)
@options.name
@options.model
@options.labels
@options.program
@options.with_ledger
def record(ledger: Workbench, script: str, arguments: tuple[str, ...], **settings: Any) -> None:
    """Run a JAX or PyTorch script, and store its profile.

    Everything after SCRIPT goes to the script. The exit status is the script's, or 2 if it
    succeeded and no run was stored.

    Example: opledger record --model gpt --after 30 --duration 5 train.py --batch 32
    """
    sys.exit(scripts.record(ledger, script, arguments, **settings))
