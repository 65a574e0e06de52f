"""The commands that change stored runs."""

import click

from ...api import OpledgerError, pruning
from ...api.display import phrases
from ...api.workbench import Workbench
from . import options
from .output import say


@click.command()
@click.argument("run")
@click.argument("labels", metavar="[KEY=VALUE]...", nargs=-1, callback=options.parse_labels)
@options.name
@options.model
@options.device_kind
@options.with_ledger
def label(ledger: Workbench, run: str, labels: dict[str, str], **fields: str | None) -> None:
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
def rm(ledger: Workbench, runs: tuple[str, ...], yes: bool) -> None:
    """Delete runs. Their capture files are not touched.

    Example: opledger rm latest --yes
    """
    found = ledger.resolve(runs)
    names = ", ".join(run.name for run in found)
    if not yes:
        say(f"This deletes {names}.")
        options.confirm()
    ledger.remove(*found)
    say(f"Deleted {names}.")


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@options.program
@click.option("--outdated", is_flag=True, help="Only runs that an older opledger computed.")
@options.with_ledger
def rebuild(ledger: Workbench, runs: tuple[str, ...], program: str | None, outdated: bool) -> None:
    """Compute statistics again from the stored events.

    With no RUN, it rebuilds every run. After an upgrade, --outdated does what is due.

    Example: opledger rebuild latest --program jit_train_step
    """
    rebuilt = ledger.rebuild(*runs, program=program, outdated=outdated)
    say(f"Rebuilt {len(rebuilt)} run(s).")
    left = ledger.outdated()
    for run in ledger.resolve(runs):
        if run in left or not (outdated or run in rebuilt):
            say(phrases.pruned(run.name))
    if left and not runs:
        say(f"{len(left):,} pruned run(s) stay outdated until their captures are ingested again.")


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
    ledger: Workbench,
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
    chosen = pruning.choose(ledger.path, runs, older_than, keep, model)
    if chosen.runs:
        say(f"This drops the {chosen.event_count:,} events of {', '.join(map(str, chosen.runs))}.")
        say("Their statistics stay, but can no longer be rebuilt.")
        if not yes:
            options.confirm()
    before = _megabytes(ledger)
    pruning.prune(ledger.path, chosen.runs)
    say(f"Pruned {len(chosen.runs)} run(s). The file went from {before} to {_megabytes(ledger)}.")


def _megabytes(ledger: Workbench) -> str:
    return f"{ledger.path.stat().st_size / 1e6 if ledger.path.exists() else 0:,.1f} MB"
