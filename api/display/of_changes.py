"""What there is to say of a diff, a history or a check."""

from typing import Any

from ..analysis.check import FIGURES, Check
from ..analysis.diff import Diff, rest_us
from ..analysis.history import History, Shift
from ..tables import Table
from . import cells, diff_columns, of_steps, phrases
from .blocks import Block, Grid, Prose, first, more
from .charts import Bars, Waterfall

TOP_ROWS = 15
_WATERFALL_BARS = 10
_TOP_RUNS = 30
# Named so that each cell gets its unit.
_HISTORY_COLUMNS = {
    "us": ("value_us", "level_us"),
    "FLOP": ("flops", "level_flops"),
    "B": ("bytes", "level_bytes"),
}
_SPARE_OF_ROWS = ["change_pct", "detail", "user_source", "program", "status"]
_SPARE_OF_WORK = ["user_source", "delta_us", "program", "status", "base_us new_us", "change_pct"]
_SPARE_OF_TREES = ["subtree_change_pct", "delta_us", "detail", "status"]
_SPARE_OF_PROGRAMS = [
    *("noise_pct", "delta_us", "cause"),
    *("base_executions new_executions", "base_p99_us new_p99_us"),
]


def diff(result: Diff, top: int = TOP_ROWS) -> list[Block]:
    lines = [phrases.headline(result), *phrases.causes(result), *phrases.beside_headline(result)]
    return [
        Prose(lines, phrases.pair(result)),
        *judged_grids(result, top),
        *explaining_grids(result, top),
    ]


def judged_grids(result: Diff, top: int) -> list[Grid]:
    """What the verdict rests on, where that is not the headline's time."""
    grids = []
    if result.programs_table.rows and result.programs_table is not result.table:
        grids.append(_programs(result.programs_table, top))
    return grids


def explaining_grids(result: Diff, top: int) -> list[Grid]:
    return [_largest(result, top), *circumstances(result, top)]


def circumstances(result: Diff, top: int = 0) -> list[Grid]:
    """What differs beside the ops."""
    grids = []
    if diff_columns.tells_of_idle(result):
        idle = result.idle_table
        grid = Grid(idle, diff_columns.OF_IDLE, title="Idle time, by what the host was doing")
        grids.append(first(grid, top, way_to_all="--top 0 shows all"))
    if result.differences_table.rows:
        grids.append(Grid(result.differences_table, title="What else differs"))
    return grids


def waterfall(result: Diff, rows: Table) -> Waterfall | Prose:
    """`rows` are the diff's, or those of them that pass a filter."""
    if not (moved := diff_columns.bars(rows, _WATERFALL_BARS)):
        is_same = result.base == result.run
        return Prose(["Both sides are the same run." if is_same else "No row's time changed."])
    total = "Net change of the whole run"
    if rows.height < result.table.height:
        total = f"Net change of {rows.height:,} of the {result.table.height:,} rows"
    return Waterfall(f"What makes up the change {_unit(result)}", moved, total)


def class_bars(result: Diff, classes: Table) -> Bars:
    """`classes` are the rows of the same diff by class."""
    rows = sorted(classes.records(), key=lambda row: -row["base_us"])
    sides = [
        (run.name, {row["name"]: row[column] for row in rows if row[column]})
        for run, column in ((result.base, "base_us"), (result.run, "new_us"))
    ]
    is_busy = result.basis == "capture" or result.busy_only
    return of_steps.side_by_side(
        f"{'Busy time' if is_busy else 'Time'} by class {_unit(result)}", sides
    )


def _unit(result: Diff) -> str:
    return "over the whole capture" if result.basis == "capture" else "per step"


def changes(rows: Table, title: str) -> Grid:
    """From rows of a diff."""
    if diff_columns.is_tree(rows):
        return Grid(rows, diff_columns.shown(rows), _SPARE_OF_TREES, tree="name", title=title)
    spare = _SPARE_OF_PROGRAMS if "base_median_us" in rows.columns else _SPARE_OF_ROWS
    return Grid(rows, diff_columns.shown(rows), spare, title=title)


def _programs(programs: Table, top: int) -> Grid:
    executed = programs.columns.index("program")
    grid = changes(Table(programs.columns, [r for r in programs.rows if r[executed]]), "Programs")
    return first(grid, top, "program", "`diff --by program --top 0` shows all")


def _largest(result: Diff, top: int) -> Grid:
    table = result.table
    grid = changes(table, "Largest changes")
    rows = diff_columns.as_tree(table, top) if grid.tree else table.head(top).rows
    left_out = more(table.height - len(rows), "row")
    if left_out and not grid.tree:
        verb = "makes" if table.height - len(rows) == 1 else "make"
        left_out += f" {verb} up {cells.duration(rest_us(result, len(rows)), signed=True)}"
    shown = Table(table.columns, rows)
    return grid._replace(table=shown, left_out=left_out, way_to_all="--top 0 shows all")


def _movers(ops: Table, base: str) -> list[Grid]:
    if not ops.rows:
        return []
    grid = changes(ops, f"What moved most since {base}")
    return [grid._replace(shown=[*(grid.shown or ()), *{"user_source"} & {*ops.columns}])]


def history(found: History) -> list[Block]:
    blocks: list[Block] = [_runs(found)]
    for shift in found.shifts:
        blocks += [of_shift(shift), *_movers(shift.ops_table, shift.between[0].name)]
    lines = [*map(phrases.memory_shift, found.memory_shifts_table.records())]
    if found.noise_pct is not None:
        lines.append(shift_count(found))
    if lines:
        blocks.append(Prose(lines))
    if len(found.series_table.rows) > 1:
        blocks.append(Grid(found.series_table, title="The model's series"))
    return blocks


def shift_count(found: History) -> str:
    shifts = (
        cells.counted(len(found.shifts), "lasting shift") if found.shifts else "No lasting shift"
    )
    return f"{shifts} in {len(found.table.rows)} runs. Noise between runs: {found.noise_pct:.1f}%."


def _runs(found: History) -> Grid:
    records = [
        record | {"commit": phrases.commit(record["git_commit"], record["git_dirty"])}
        for record in found.table.records()
    ]
    value, level = _HISTORY_COLUMNS[found.unit]
    records = [each | {value: each["value"], level: each["level"]} for each in records]
    shown = ["name", "commit", "started_at", "step_time_us"]
    shown += [level] if found.subject == "step time" else [value, level]
    shown += ["labels"] if found.subject == "peak memory" else ["peak_memory_bytes", "labels"]
    rows = [
        (*(record[column] for column in shown), _note(record)) for record in records[-_TOP_RUNS:]
    ]
    earlier = len(records) - len(rows)
    return Grid(
        Table([*shown, "note"], rows),
        [*shown, "note"],
        ["started_at", "peak_memory_bytes", "labels"],
        left_out=cells.counted(earlier, "earlier run") if earlier else "",
        way_to_all="--format csv shows all",
    )


def _note(record: dict[str, Any]) -> str | None:
    return "shift" if record["is_change_point"] else "outlier" if record["is_outlier"] else None


def of_shift(shift: Shift) -> Prose:
    of = f" of {shift.program}" if shift.program else ""
    near = "at" if shift.between == (shift.previous_run, shift.run) else "near"
    return Prose(
        [*phrases.shift_candidates(shift), *map(phrases.cause, shift.causes_table.records())],
        f"Shift{of} {near} {shift.run}: {phrases.shift(shift)}",
    )


def outcome(result: Check) -> str:
    if result.verdict == "inconclusive":
        return f"Inconclusive: {result.run}{'' if result.passed else ' (not judged)'}"
    return f"{'Passed' if result.passed else 'Failed'}: {result.run} ({result.verdict})"


def check_row(result: Check) -> Table:
    record, columns = result.to_dict(), ["run_id", "name", "passed", "verdict", *FIGURES]
    return Table(columns, [tuple(record[column] for column in columns)])


def check_grids(result: Check) -> list[Grid]:
    grids = []
    if result.step_time_us:
        shown = [c for c in FIGURES if "period" not in c]
        grids.append(Grid(check_row(result), shown))
    if result.work_table.rows:
        grids.append(_work(result.work_table))
    if result.programs_table.rows:
        grids.append(_programs(result.programs_table, TOP_ROWS))
    if result.ops_table.rows:
        (moved,) = _movers(result.ops_table, result.baseline_runs[-1].name)
        # A check of the work ignores time, so a narrow terminal drops the times first.
        grids.append(moved._replace(spare=_SPARE_OF_WORK) if result.work_table.rows else moved)
    return grids


def _work(work: Table) -> Grid:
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
    return Grid(Table(columns, rows), columns)
