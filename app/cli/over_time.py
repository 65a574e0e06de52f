"""The commands that hold runs against a model's history."""

import sys
from typing import Any

import click

from ...api import History, Shift
from ...api.analysis.check import FIGURES
from ...api.analysis.work_gate import TOLERANCE_PCT
from ...api.display import cells, diff_columns, phrases
from ...api.tables import Table
from ...api.workbench import Workbench
from . import options
from .between import print_programs
from .output import Format, Printer, say

_RUNS_FOR_PEOPLE = 30
_TOP_PROGRAMS = 15


@click.command()
@click.option("--model", required=True, help="The model whose runs to follow.")
@click.option("--op", help="Follow this op instead of the step time.")
@click.option("--scope", help="Follow this scope, with those below it.")
@click.option("--category", help="Follow this category.")
@click.option("--series", type=int, metavar="N", help="Which of the model's series to follow.")
@options.busy_only
@options.device_filter
@options.label_filter
@options.with_ledger
@options.with_printer
def history(ledger: Workbench, printer: Printer, model: str, **filters: Any) -> None:
    """Follow a model from run to run, and find lasting shifts.

    Example: opledger history --model gpt --scope attention --label branch=main
    """
    found = ledger.history(model, **filters)
    if printer.is_for_people:
        printer.title(f"{model}: {found.subject}")
        _print_series(printer, found)
        for shift in found.shifts:
            _print_shift(printer, shift)
        for row in found.memory_shifts_table.records():
            printer.text()
            printer.text(phrases.memory_shift(row))
        if found.noise_pct is not None:
            printer.text()
            printer.text(
                f"{len(found.shifts) or 'No'} lasting shift{'s' * (len(found.shifts) > 1)} in "
                f"{len(found.table.rows)} runs. Noise between runs: {found.noise_pct:.1f}%."
            )
        if len(found.series_table.rows) > 1:
            printer.text()
            printer.table(found.series_table)
    else:
        printer.table(found.table)
    printer.warnings(found.warnings)


def _print_series(printer: Printer, found: History) -> None:
    records = [
        record | {"commit": phrases.commit(record["git_commit"], record["git_dirty"])}
        for record in found.table.records()
    ]
    shown = ["name", "commit", "started_at", "step_time_us"]
    shown += ["period_us"] * (records[0]["step_basis"] == "execution")
    shown += ["value_us"] * (found.subject != "step time") + ["level_us"]
    shown += ["peak_memory_bytes", "labels"]
    rows = [
        (*(record[column] for column in shown), _note(record))
        for record in records[-_RUNS_FOR_PEOPLE:]
    ]
    printer.table(Table([*shown, "note"], rows), [*shown, "note"])
    if len(rows) < len(records):
        say(f"{len(records) - len(rows):,} earlier runs; --format csv shows all.")


def _note(record: dict[str, Any]) -> str | None:
    return "shift" if record["is_change_point"] else "outlier" if record["is_outlier"] else None


def _print_shift(printer: Printer, shift: Shift) -> None:
    change = "" if shift.change_pct is None else f" ({shift.change_pct:+.1f}%)"
    printer.text()
    printer.title(
        f"Shift at {shift.run}: {'the period went from ' * (shift.judged == 'period')}"
        f"{cells.duration(shift.before_us)} to "
        f"{cells.duration(shift.after_us)}{change}"
    )
    if commits := phrases.shift_commits(shift):
        printer.text(commits)
    _print_ops(printer, shift.ops_table, shift.previous_run.name)


def _print_ops(printer: Printer, ops: Table, base: str) -> None:
    if ops.rows:
        printer.text(f"What moved most since {base}:")
        printer.text()
        printer.table(ops, [*diff_columns.shown(ops), *{"user_source"} & {*ops.columns}])


def _print_work(printer: Printer, work: Table) -> None:
    rows = [
        (
            row["program"],
            row["measure"],
            cells.readable(row["measure"], row["base_value"]),
            cells.readable(row["measure"], row["new_value"]),
            row["change_pct"],
        )
        for row in work.records()
        if row["has_grown"] or (row["share_pct"] or 0) >= 1
    ]
    columns = ["program", "measure", "base", "new", "change_pct"]
    printer.table(Table(columns, rows), columns)


@click.command()
@options.run
@click.option("--against", metavar="RUN", help="The baseline. Default: the model's recent runs.")
@click.option("--budget-ms", type=float, metavar="MS", help="Fail if a step takes longer.")
@options.busy_only
@click.option("--work", is_flag=True, help="Ignore time, and fail if the run does more work.")
@click.option(
    "--tolerance-pct",
    type=float,
    metavar="PCT",
    help=f"The growth that --work allows. Default: {TOLERANCE_PCT:g}.",
)
@options.label_filter
@options.with_ledger
@options.with_printer
def check(
    ledger: Workbench, printer: Printer, run: str, against: str | None, **limits: Any
) -> None:
    """Exit with 1 if a run is slower than its baseline, over budget, or does more work.

    Example: opledger check latest --label branch=main --format markdown
    """
    result = ledger.check(run, against=against, **limits)
    is_unjudged = not result.passed and result.verdict == "inconclusive"
    record = result.to_dict()
    columns = ["run_id", "name", "passed", "verdict", *FIGURES]
    table = Table(columns, [tuple(record[column] for column in columns)])
    if printer.format == Format.JSON:
        printer.json(record)
    elif printer.is_for_people:
        if result.verdict == "inconclusive":
            printer.title(f"Inconclusive: {result.run}{' (not judged)' * is_unjudged}")
        else:
            outcome = "Passed" if result.passed else "Failed"
            printer.title(f"{outcome}: {result.run} ({result.verdict})")
        printer.texts(result.reasons)
        if result.step_time_us:
            printer.text()
            printer.table(
                table, [c for c in FIGURES if "period" not in c or result.basis != "step"]
            )
        if result.work_table.rows:
            printer.text()
            _print_work(printer, result.work_table)
        if result.programs_table.rows:
            printer.text()
            print_programs(result.programs_table, _TOP_PROGRAMS, printer)
        if result.ops_table.rows:
            printer.text()
            _print_ops(printer, result.ops_table, result.baseline_runs[-1].name)
    else:
        printer.table(table)
    printer.warnings(result.warnings)
    if not result.passed:
        sys.exit(2 if is_unjudged else 1)
