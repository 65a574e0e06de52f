"""The `demo` command: a first warehouse, from models profiled on this machine."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ... import api
from ...api import OpledgerError, Run
from ...api.selects import ops
from ...api.workbench import Workbench
from . import options
from .between import print_diff
from .output import Format, Printer, say

if TYPE_CHECKING:
    from ...data.models import Example

_WARM_UP_STEPS, _STEPS = 3, 20


@click.command()
@options.with_ledger
def demo(ledger: Workbench) -> None:
    """Profile three small training steps here, and store and show them.

    Example: opledger demo
    """
    printer = Printer(Format.TABLE)
    stored = []
    for run in capture_examples(ledger):
        stored.append(run)
        printer.title(f"{run.name}: top ops")
        top = ledger.table(ops.grouped(run.run_id, idle=False, side="device", top=5))
        printer.table(top, ["op_name", "self_time_us", "wall_time_us", "device_self_pct"])
        printer.text()
    _, base, wider = stored
    print_diff(ledger.diff(base, wider, by="scope"), 5, printer)
    printer.text()
    printer.title("Try next")
    db = [] if ledger.path == api.connect().path else ["--db", str(ledger.path)]
    for words in (
        ["show", base.name],
        ["ops", wider.name, "--by", "scope", "--no-idle"],
        ["diff", base.name, wider.name],
        ["sql", "SELECT name, step_time_us FROM runs"],
        ["ingest", "YOUR_LOG_DIR", "--model", "YOUR_MODEL"],
    ):
        printer.text("  " + shlex.join(["opledger", *words, *db]))


def capture_examples(ledger: Workbench) -> Iterator[Run]:
    from ...data import models

    yield _capture(ledger, "convnet", "convnet", models.convnet(), {})
    for name, widths in (("transformer", (256, 256)), ("transformer-wide", (256, 2048))):
        labels = {"mlp_widths": ",".join(map(str, widths))}
        yield _capture(ledger, name, "transformer", models.transformer(widths), labels)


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
