"""The `demo` command: a first warehouse, from models profiled on this machine."""

import logging
import shlex
from pathlib import PurePath
from typing import TYPE_CHECKING

import click

from ... import api
from ...api import OpledgerError, Run
from ...api.display import of_changes, phrases
from ...api.measure import demo_commits
from ...api.measure.bisect import bisect
from ...api.selects import ops
from ...api.workbench import Workbench
from . import options
from .bisect import as_prose
from .output import Format, Printer, say

if TYPE_CHECKING:
    from ...data.models import Example

_WARM_UP_STEPS, _STEPS = 3, 20
_TOP_LAYERS = 3


@click.command()
@options.with_ledger
def demo(ledger: Workbench) -> None:
    """Profile three small models here, then find a regression, its commit and its line.

    Example: opledger demo
    """
    from ...data import models

    other = _capture(ledger, "convnet", "convnet", models.convnet(), {})
    base, wide = (
        _capture(ledger, name, "transformer", models.transformer(widths), _labels(widths))
        for name, widths in (("transformer", (256, 256)), ("transformer-wide", (256, 2048)))
    )
    printer = Printer(Format.TABLE)
    db = [] if ledger.path == api.connect().path else ["--db", str(ledger.path)]

    def section(title: str, *commands: list[str]) -> None:
        printer.text()
        printer.title(title)
        printer.texts(f"$ {shlex.join(['opledger', *words, *db])}" for words in commands)

    section("1. Where does a step go?", ["ops", base.name, "--by", "layer", "--per-step"])
    _print_layers(ledger, base, printer)
    section("2. One MLP was made wider. What changed, and why?", ["diff", base.name, wide.name])
    _print_change(ledger, base, wide, printer)
    section("3. Would CI catch it?", ["check", wide.name, "--against", base.name, "--work"])
    checked = ledger.check(wide, against=base, work=True)
    printer.texts([of_changes.outcome(checked), checked.reasons[0]])
    say("Recording a script at the commits of a small repository...")
    words = [
        "bisect",
        f"HEAD~{len(demo_commits.SUBJECTS) - 1}",
        "HEAD",
        "--work",
        demo_commits.SCRIPT,
    ]
    section("4. Which commit did it? In a temporary repository:", words)
    _print_commit(words[1], printer)
    section(
        "Try next",
        ["ui"],
        ["compare", base.name, other.name],
        ["sql", "SELECT name, step_time_us FROM runs"],
        ["ingest", "YOUR_LOG_DIR", "--model", "YOUR_MODEL"],
    )


def _print_layers(ledger: Workbench, run: Run, printer: Printer) -> None:
    per_step = ledger.focus(run, "layer", per_step=True, program=None)
    top = ops.grouped(run.run_id, "layer", top=_TOP_LAYERS, part=per_step)
    printer.table(ledger.table(top, about=[run]), ["layer", "self_time_us", "self_pct"])


def _print_change(ledger: Workbench, base: Run, run: Run, printer: Printer) -> None:
    """The source file is given without its folder, which is only where opledger is installed."""
    diff = ledger.diff(base, run)
    printer.text(phrases.headline(diff))
    for row in diff.causes_table.records():
        printer.text(phrases.cause(row | {"user_source": PurePath(row["user_source"] or "").name}))


def _print_commit(good: str, printer: Printer) -> None:
    logging.getLogger("opledger").setLevel(logging.WARNING)  # its progress would bury the story
    try:
        with demo_commits.inside_repository() as ledger:
            found = bisect(ledger, good, "HEAD", demo_commits.SCRIPT, [], work=True)
    except OpledgerError as error:
        printer.text(str(error))
    else:
        printer.texts([as_prose(found).title, *map(phrases.cause, found.causes.head(1).records())])


def _labels(widths: tuple[int, ...]) -> dict[str, str]:
    return {"mlp_widths": ",".join(map(str, widths))}


def _capture(
    ledger: Workbench, name: str, model: str, example: "Example", labels: dict[str, str]
) -> Run:
    import jax

    name = ledger.free_name(f"demo-{name}")
    say(f"Profiling {name}...")
    step, (params, *batch) = example
    for _ in range(_WARM_UP_STEPS):
        params = step(params, *batch)
    with api.profile(db=ledger, name=name, model=f"demo-{model}", labels=labels) as capture:
        for number in range(_STEPS):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                params = step(params, *batch)
    if capture.run is None:
        raise OpledgerError(f"The demo could not store its runs in {ledger.path}.")
    return capture.run
