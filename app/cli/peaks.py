"""The `peaks` command: what each kind of device can do at best."""

import click

from ...api import OpledgerError
from ...api.selects import runs
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .output import Printer, say


@click.command()
@click.argument("device_kind", required=False)
@click.option("--tflops", type=float, help="One device's peak rate, in TFLOP/s.")
@click.option("--bandwidth-gbs", type=float, help="Its peak memory bandwidth, in GB/s.")
@click.option("--forget", is_flag=True, help="Take back the peaks that were given.")
@options.with_ledger
@options.with_printer
def peaks(
    ledger: Workbench,
    printer: Printer,
    device_kind: str | None,
    forget: bool,
    **given: float | None,
) -> None:
    """List the devices' peaks, or give those of one kind, for all its runs.

    Example: opledger peaks cpu --tflops 1.5 --bandwidth-gbs 80
    """
    gives = any(peak is not None for peak in given.values())
    if gives and forget:
        raise OpledgerError("Give peaks or --forget them, not both.")
    if gives or forget:
        if not device_kind:
            raise OpledgerError("Name the kind of device, as `opledger peaks` lists it.")
        ledger.set_peaks(device_kind, **given)
    table = ledger.table(runs.peaks())
    rows = [row for row in table.rows if row[0].lower() == (device_kind or row[0]).lower()]
    printer.table(Table(table.columns, rows))
    if device_kind and not any(count for _, count, *_ in rows):
        kinds = ", ".join(dict.fromkeys(kind for kind, count, *_ in table.rows if count))
        hint = f" Runs are on: {kinds}." if kinds else ""
        say(f"No run is on {device_kind!r} so far.{hint}")
