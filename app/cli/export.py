"""The command that writes a run to a file."""

import click

from ...api.export.files import FORMATS
from ...api.workbench import Workbench
from . import options
from .output import say


@click.command()
@options.run
@click.option("--to", required=True, metavar="FILE", help="The file to write.")
@click.option(
    "--as",
    "format",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="Default: html for a .html file, perfetto for .json or .json.gz, else run.",
)
@options.with_ledger
def export(ledger: Workbench, run: str, to: str, format: str | None) -> None:
    """Write a run as a portable file, an HTML page, or a trace for Perfetto.

    Example: opledger export latest --to baseline.opledger
    """
    found = ledger.run(run)
    say(f"Wrote {found.name} to {ledger.export(found, to, format=format)}.")
