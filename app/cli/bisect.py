"""The command that finds the commit behind a slowdown."""

import signal
import sys
from typing import Any

import click

from ...api.display import phrases
from ...api.display.blocks import Prose
from ...api.measure import bisect as bisecting
from ...api.measure.bisect import Bisection
from ...api.measure.trials import subject_of
from ...api.workbench import Workbench
from . import options, record
from .output import Format, Printer, say

_LISTED = 20


class _UpToScript(click.Command):
    """Options may stand anywhere before SCRIPT, and all that follows it is the script's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, click.Option)]
        with_value = {name for each in options if not each.is_flag for name in each.opts}
        at = arguments = 0
        while at < len(args) and args[at] != "--" and arguments < 3:
            arguments += not args[at].startswith("-")
            at += 2 if args[at] in with_value else 1
        return super().parse_args(ctx, [*args[:at], "--", *args[at:]] if arguments == 3 else args)


@click.command(cls=_UpToScript)
@click.argument("good")
@click.argument("bad")
@click.argument("script")
@click.argument("arguments", metavar="[ARG]...", nargs=-1, type=click.UNPROCESSED)
@click.option("--work", is_flag=True, help="Ignore time, and find the commit that does more work.")
@click.option("--model", help="The model to file the runs under.")
@record.framework
@click.option("--timeout-s", type=float, metavar="SECONDS", help="Skip a commit that takes longer.")
@options.with_ledger
@options.with_formats(Format.TABLE, Format.JSON, Format.MARKDOWN)
def bisect(ledger: Workbench, printer: Printer, **given: Any) -> None:
    """Find the commit between GOOD and BAD that made a script slower, and say why.

    The script is recorded in a temporary worktree at each commit that is needed. Everything after
    SCRIPT goes to the script. The exit status is 1 if BAD is no worse than GOOD.

    Example: opledger bisect v1.2 main --model gpt train.py --steps 20
    """
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        found = bisecting.bisect(ledger, **given)
    except KeyboardInterrupt:
        say("The runs so far are stored. Give the same command again to go on from there.")
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
    if printer.format == Format.JSON:
        printer.json(found.to_dict())
    else:
        printer.blocks(as_prose(found))
    if not found.candidates:
        sys.exit(1)


def as_prose(found: Bisection) -> Prose:
    lines = [*found.reasons, *map(phrases.cause, found.causes.records())]
    if found.commit:
        return Prose(lines, f"First bad commit: {found.commit[:7]} {found.subject}")
    if not found.candidates:
        return Prose(lines, "No commit to blame")
    listed = [
        f"{each[:7]} {subject_of(each)}{' (skipped)' if each in found.skipped else ''}"
        for each in found.candidates[:_LISTED]
    ]
    listed += ["…"] if found.candidates[_LISTED:] else []
    return Prose([*listed, *lines], f"The first bad commit is one of {len(found.candidates)}")
