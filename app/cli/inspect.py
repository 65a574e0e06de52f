"""The commands that list runs, ops and views, and run SQL."""

import sys
from typing import Any

import click

from ...api import Run
from ...api.display import phrases, trees
from ...api.display.blocks import Grid, more
from ...api.selects.ops import grouped, unscoped_programs, with_own_shares
from ...api.selects.paging import first_rows
from ...api.selects.runs import listed
from ...api.tables import Query, Table
from ...api.workbench import Workbench
from . import options
from .output import Printer, say

_ROWS_FOR_PEOPLE = 25
_SHARES = ["occurrences", "self_time_us", "wall_time_us", "self_pct"]
_OF_RUNS = [
    *("name", "model", "commit", "device_kind", "device_count", "started_at", "step_time_us"),
    *("step_basis", "warning_count", "labels"),
]
_SHOWN = {
    "op": ["rank", "side", "op_type", "op_name", *_SHARES, "cumulative_pct"],
    "type": ["side", "op_type", *_SHARES],
    "category": ["side", "category", *_SHARES],
    "class": [
        *("op_class", "wall_time_us", "wall_pct", "wall_time_per_step_us", "step_pct"),
        *("flop_rate_gflops", "flops_coverage_pct"),
    ],
    "scope": [
        *("side", "scope", "subtree_self_time_us", "subtree_wall_time_us", "subtree_wall_pct"),
        *("self_time_us", "forward_us", "backward_us", "remat_us"),
    ],
    "phase": ["phase", "wall_time_us", "wall_pct", "wall_time_per_step_us", "step_pct"],
    "layer": ["layer", *_SHARES],
    "source": ["user_source", *_SHARES],
    "hlo": [
        *("rank", "hlo_op", "program", "shape", "category", "display_name"),
        *(*_SHARES, "user_source"),
    ],
    "work": [
        *("op_name", "hlo_op", "op_class", "executions", "time_us", "self_pct", "flops"),
        *("bytes_accessed", "flop_rate_gflops", "bound_by", "roofline_pct"),
    ],
    "kernel": [
        *("rank", "kernel_name", "display_name", "grid", "block", "occurrences"),
        *("total_time_us", "avg_time_us", "total_pct"),
    ],
}
# The columns that a narrow terminal can do without, the most useful first.
_SPARE_OF_RUNS = [
    "started_at",
    "labels",
    "device_count",
    "warning_count",
    "step_basis",
]
_SPARE = {
    "op": ["occurrences", "cumulative_pct", "rank", "op_type"],
    "class": ["flops_coverage_pct"],
    "scope": ["self_time_us", "forward_us backward_us remat_us"],
    "hlo": ["display_name", "occurrences", "wall_time_us", "rank", "category", "user_source"],
    "work": ["flop_rate_gflops", "op_class", "executions", "flops bytes_accessed"],
    "kernel": ["avg_time_us", "occurrences", "rank", "grid block"],
}


@click.command()
@click.option("--model", help="Only this model's runs.")
@options.device_filter
@options.label_filter
@options.with_ledger
@options.with_printer
def runs(ledger: Workbench, printer: Printer, **filters: Any) -> None:
    """List the runs, newest first.

    Example: opledger runs --model gpt --label batch=32
    """
    table = ledger.table(listed(**filters), about=[])
    if not table.rows:
        advice = "Try `opledger ingest PATH` or `opledger demo`."
        if any(filters.values()) and ledger.table(listed()).rows:
            advice = "`opledger runs` lists them all."
        say(f"No such runs in {ledger.path}. {advice}")
    if not printer.is_for_people:
        printer.table(table)
    elif table.rows:
        rows = [
            (*row, phrases.commit(record["git_commit"], record["git_dirty"]))
            for row, record in zip(table.rows, table.records(), strict=True)
        ]
        printer.table(Table([*table.columns, "commit"], rows), _OF_RUNS, _SPARE_OF_RUNS)


@click.command()
@options.run
@click.option("--by", type=click.Choice(list(_SHOWN)), default="op", help="What a row is.")
@click.option("--idle/--no-idle", default=True, help="Count idle time, or leave it out.")
@click.option("--side", type=click.Choice(["device", "host"], case_sensitive=False))
@click.option("--type", "op_type", help="Only op types that contain this.")
@click.option("--name", help="Only names that contain this.")
@click.option("--per-step", is_flag=True, help="The mean steady step on one device.")
@click.option("--program", help="Only this program's ops.")
@click.option(
    "--top",
    type=click.IntRange(min=0),
    help="Rows to print; 0 for all. Default: 25 in a table, all in CSV and JSON.",
)
@options.with_ledger
@options.with_printer
def ops(
    ledger: Workbench, printer: Printer, run: str, by: str, top: int | None, **filters: Any
) -> None:
    """Show where a run's time went.

    Example: opledger ops latest --by scope --no-idle --side device
    """
    found = ledger.run(run)
    if filters["per_step"] and filters["side"] == "host":
        say("A host's ops are counted over the whole capture only. Leave out --per-step.")
    focus = ledger.focus(found, by, filters.pop("per_step"), filters.pop("program"))
    if printer.is_for_people:
        say(f"{found.name}, {focus.description}:")
    print_ops(ledger, found, grouped(found.run_id, by, part=focus, **filters), by, top, printer)
    if printer.is_for_people and by in ("op", "scope", "source"):
        programs = [name for (name,) in ledger.table(unscoped_programs(found.run_id), [found]).rows]
        if programs:
            say(phrases.unscoped(programs))
    printer.warnings(ledger.warnings(found))


def print_ops(
    ledger: Workbench, run: Run, query: Query, by: str, top: int | None, printer: Printer
) -> None:
    if printer.is_for_people and by == "op":
        query = with_own_shares(query)
    limit = (_ROWS_FOR_PEOPLE if printer.is_for_people else 0) if top is None else top
    table = ledger.table(first_rows(query, limit) if limit else query, about=[run])
    left_out = table.rows[0][-1] - len(table.rows) if limit and table.rows else 0
    if limit:
        table = Table(table.columns[:-1], [row[:-1] for row in table.rows])
    if not printer.is_for_people:
        printer.table(table)
    elif table.rows:
        rows = trees.in_order(table) if by == "scope" else table
        printer.blocks(Grid(rows, _SHOWN[by], _SPARE.get(by, ()), tree="scope"))
    if by == "class" and printer.is_for_people and any(r["is_estimate"] for r in table.records()):
        say("These shares are the compute plan's estimates of cost. Nothing was timed.")
    if by in ("work", "class") and printer.is_for_people:
        for note in dict.fromkeys(row[table.columns.index("note")] for row in table.rows):
            if note:
                say(f"Where a cell is empty: {note}")
    if not table.rows:
        say(
            "No kernels match; only GPU runs have any."
            if by == "kernel"
            else "No ops match. `opledger show` prints what the run holds."
        )
    elif left_out:
        say(f"{more(left_out, 'row')}; --top 0 shows all.")


@click.command()
@click.argument("query")
@options.with_ledger
@options.with_printer
def sql(ledger: Workbench, printer: Printer, query: str) -> None:
    """Run one read-only SQL query.

    A QUERY of - is read from stdin.

    Example: opledger sql "SELECT name, step_time_us FROM runs"
    """
    if not ledger.path.exists():
        say(f"Warning: {ledger.path} does not exist, so every view is empty.")
    printer.table(ledger.table(Query(sys.stdin.read() if query == "-" else query)), units=False)


@click.command()
@click.argument("view", required=False)
@options.with_ledger
@options.with_printer
def schema(ledger: Workbench, printer: Printer, view: str | None) -> None:
    """Describe the views, or one view's columns.

    Example: opledger schema framework_op_stats
    """
    printer.table(ledger.schema_table(view), units=False)
