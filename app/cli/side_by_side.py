"""The commands that set many runs side by side."""

from typing import Any

import click

from ...api import Comparison
from ...api.analysis.matrix import PICKS, Layout
from ...api.display import cells, comparison
from ...api.display.blocks import Grid, Prose
from ...api.display.names import told_apart
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .output import Format, Printer, say

_LONGEST_CELL = 40  # a list of input shapes would push the other runs far to the right


@click.command()
@click.argument("runs", metavar="RUN RUN...", nargs=-1, required=True)
@options.with_ledger
@options.with_printer
def compare(ledger: Workbench, printer: Printer, runs: tuple[str, ...]) -> None:
    """Set runs side by side, across devices and models.

    Example: opledger compare gpt-v4 gpt-v6e gpt-h100
    """
    result = ledger.compare(*runs)
    if printer.format == Format.JSON:
        printer.json(result.to_dict())
        return
    if printer.format == Format.CSV:
        printer.table(result.table)
    else:
        cut = printer.format == Format.TABLE and not printer.wide
        printer.blocks(_as_one_grid(result, cut), Prose([comparison.in_common(result)]))
    printer.warnings(result.warnings)


def _as_one_grid(result: Comparison, cut: bool) -> Grid:
    rows: list[tuple[str | None, ...]] = []
    for label, *values in comparison.rows(result):
        if not any(values):  # a section's title
            rows.append(("", *values))
        texts = [value or "" for value in values]
        rows.append((label, *(told_apart(texts, _LONGEST_CELL) if cut else texts)))
    return Grid(Table(["", *(run.name for run in result.runs)], rows), units=False)


@click.command()
@click.option("--rows", metavar="KEY", default=Layout.rows, help="A label, or a column of runs.")
@click.option("--columns", metavar="KEY", default=Layout.columns, help="Another.")
@click.option(
    "--value",
    metavar="NAME",
    default=Layout.value,
    help="A figure of runs, such as items_per_second, or a class's, such as matmul_us.",
)
@click.option("--pick", type=click.Choice(PICKS), default=Layout.pick, help="Each cell's run.")
@click.option("--model", help="Only this model's runs.")
@options.device_filter
@options.label_filter
@options.with_ledger
@options.with_printer
def matrix(ledger: Workbench, printer: Printer, **how: Any) -> None:
    """Lay out a figure of many runs. By default, step time by model and device.

    Example: opledger matrix --rows batch --value items_per_second
    """
    layout = Layout(*(how.pop(key) for key in ("rows", "columns", "value", "pick")))
    result = ledger.lay_out(layout, **how)
    grid = result.grid()
    if printer.format == Format.JSON:
        printer.json(result.cells.records())
    elif printer.format == Format.CSV:
        printer.table(grid)
    elif grid.rows:
        printer.title(f"{result.value}, of the {layout.pick} run")
        texts = [
            (key, *(cells.readable(result.value, value) for value in values))
            for key, *values in grid.rows
        ]
        printer.table(Table(grid.columns, texts), units=False)
    if not grid.rows:
        say(f"No such runs in {ledger.path}. `opledger runs` lists them all.")
    printer.warnings(result.warnings)
