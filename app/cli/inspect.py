"""The commands that list runs, ops and views, and run SQL."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

import opledger
from opledger import Ledger, Run, _selects
from opledger.app.cli import options
from opledger.app.cli.output import Format, Printer, say
from opledger.sql.queries import Query, Table

_ROWS_FOR_PEOPLE = 25
_SHARES = ["occurrences", "self_time_us", "wall_time_us", "self_pct"]
_SHOWN = {
    "op": ["rank", "side", "op_type", "op_name", *_SHARES, "cumulative_pct"],
    "type": ["side", "op_type", *_SHARES],
    "category": ["side", "category", *_SHARES],
    "scope": [
        *("side", "scope", "self_time_us", "subtree_self_time_us", "subtree_wall_time_us"),
        *("subtree_wall_pct", "forward_us", "backward_us", "remat_us"),
    ],
    "hlo": ["rank", "hlo_op", "category", "op_name", *_SHARES, "source"],
    "kernel": [
        *("rank", "kernel_name", "op_name", "grid", "block", "occurrences"),
        *("total_time_us", "avg_time_us", "total_pct"),
    ],
}


class Grouping(StrEnum):
    OP = "op"
    TYPE = "type"
    SCOPE = "scope"
    CATEGORY = "category"
    HLO = "hlo"
    KERNEL = "kernel"


def warnings_of(ledger: Ledger, *runs: Run) -> list[str]:
    rows = ledger._table(
        Query(
            "SELECT name, message FROM run_warnings JOIN runs USING (run_id) "
            "WHERE list_contains(?, run_id) ORDER BY name, code, message",
            [[run.run_id for run in runs]],
        )
    ).rows
    return [f"{name}: {message}" if len(runs) > 1 else message for name, message in rows]


def runs(
    model: Annotated[str | None, typer.Option("--model", help="Only this model's runs.")] = None,
    device_kind: options.DeviceFilter = None,
    label: options.LabelFilter = None,
    db: options.Db = None,
    format: options.OutputFormat = Format.TABLE,
    pretty: options.Pretty = False,
) -> None:
    """List the runs, newest first.

    Example: opledger runs --model gpt --label batch=32
    """
    ledger, printer = opledger.connect(db), Printer(format, pretty)
    table = ledger._table(_selects.runs(model, device_kind, options.parse_labels(label)))
    if not table.rows:
        say(
            f"No such runs in {ledger.path}. Add one with `opledger ingest PATH` or `opledger demo`."
        )
    if table.rows or not printer.is_for_people:
        shown = ["name", "model", "device_kind", "device_count", "started_at", "step_time_us"]
        printer.table(table, [*shown, "step_basis", "warning_count", "labels"])


def ops(
    run: options.RunArgument = "latest",
    by: Annotated[Grouping, typer.Option("--by", help="What a row is.")] = Grouping.OP,
    idle: Annotated[bool, typer.Option("--idle/--no-idle", help="Count idle time.")] = True,
    side: Annotated[str | None, typer.Option("--side", help="device or host.")] = None,
    type: Annotated[str | None, typer.Option("--type", help="Op types that contain this.")] = None,
    name: Annotated[str | None, typer.Option("--name", help="Names that contain this.")] = None,
    top: Annotated[
        int | None,
        typer.Option("--top", min=0, help="Rows to print; 0 for all. Default: 25, or all as data."),
    ] = None,
    db: options.Db = None,
    format: options.OutputFormat = Format.TABLE,
    pretty: options.Pretty = False,
) -> None:
    """Show where a run's time went.

    Example: opledger ops latest --by scope --no-idle --side device
    """
    ledger, printer = opledger.connect(db), Printer(format, pretty)
    found = ledger.run(run)
    query = _selects.ops(found.run_id, by.value, idle=idle, side=side, op_type=type, name=name)
    print_ops(ledger, query, by.value, top, printer)
    printer.warnings(warnings_of(ledger, found))


def print_ops(ledger: Ledger, query: Query, by: str, top: int | None, printer: Printer) -> None:
    if printer.is_for_people and by == "op":
        query = Query(
            "SELECT *, greatest(device_self_pct, host_self_pct) AS self_pct, "
            "greatest(device_cumulative_pct, host_cumulative_pct) AS cumulative_pct "
            f"FROM ({query.text}) ORDER BY rank",
            query.parameters,
        )
    table = ledger._table(query)
    limit = (_ROWS_FOR_PEOPLE if printer.is_for_people else 0) if top is None else top
    kept = table.rows[: limit or None]
    if kept or not printer.is_for_people:
        printer.table(Table(table.columns, kept), _SHOWN[by])
    if not kept:
        say("No kernels match; only GPU runs have any." if by == "kernel" else "No ops match.")
    elif len(kept) < len(table.rows):
        say(f"{len(table.rows) - len(kept):,} more rows; --top 0 shows all.")


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="One query, or - to read stdin.")],
    db: options.Db = None,
    format: options.OutputFormat = Format.TABLE,
    pretty: options.Pretty = False,
) -> None:
    """Run one read-only SQL query.

    Example: opledger sql "SELECT name, step_time_us FROM runs"
    """
    table = opledger.connect(db)._table(Query(sys.stdin.read() if query == "-" else query))
    Printer(format, pretty).table(table, units=False)


def schema(
    view: Annotated[str | None, typer.Argument(metavar="[VIEW]", help="Default: list all.")] = None,
    db: options.Db = None,
    format: options.OutputFormat = Format.TABLE,
    pretty: options.Pretty = False,
) -> None:
    """Describe the views, or one view's columns.

    Example: opledger schema framework_op_stats
    """
    Printer(format, pretty).table(opledger.connect(db)._schema(view), units=False)
