"""A model's step time, or another value, from run to run, and where it shifted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import TYPE_CHECKING

from ...sql.engine import git
from ...sql.engine.connections import Connection
from ...sql.engine.displayed import Displayed
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch
from ...sql.store.runs import Run
from ..selects.conditions import Conditions
from . import (
    comparability,
    diff,
    followed,
    levels,
    series,
    series_choice,
    shifts,
    signals,
    versions,
)
from .ancestry import Ancestry
from .followed import Followed, Wanted
from .series import Record
from .shifts import Boundary, Segmentation

if TYPE_CHECKING:
    import polars

_OPS_PER_SHIFT = 3
_EXPLAINED_SHIFTS = 10  # each costs a diff


@dataclass(frozen=True)
class Shift:
    """A lasting change of level, from `before` to `after` in the history's unit.

    `run` is most likely the first of the new level. `between` are the last run that is surely of
    the old level and the first that is surely of the new; `ops` and `causes` are from their diff.
    `candidates` are the commits that may have caused it, and `commit` is None unless that is one.
    `placed_by` is what narrowed them, if the values did not suffice.
    """

    run: Run
    previous_run: Run
    before: float
    after: float
    unit: str
    between: tuple[Run, Run]
    candidates: list[str]
    previous_commit: str | None
    commit: str | None
    last_commit: str | None
    placed_by: str | None
    program: str | None
    ops_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    causes_table: Table = field(default_factory=lambda: Table([], []), repr=False)

    @property
    def before_us(self) -> float | None:
        return self.before if self.unit == "us" else None

    @property
    def after_us(self) -> float | None:
        return self.after if self.unit == "us" else None

    @property
    def change_pct(self) -> float | None:
        return 100 * (self.after / self.before - 1) if self.before else None

    @property
    def judged(self) -> str:
        return "programs" if self.program else "time" if self.unit == "us" else "work"

    @property
    def ops(self) -> "polars.DataFrame":
        return self.ops_table.frame()

    @property
    def causes(self) -> "polars.DataFrame":
        return self.causes_table.frame()


@dataclass(frozen=True)
class History(Displayed):
    """`rows` has one per run, oldest first. `noise_pct` is None if they are too few to judge.

    `unit` is us, FLOP or B. `series` lists the model's groups of comparable runs, of which this is
    one. `memory_shifts` has a row for each lasting change of peak memory.
    """

    subject: str
    table: Table = field(repr=False)
    shifts: list[Shift]
    noise_pct: float | None
    warnings: list[str]
    query: Query = field(repr=False)
    series_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    memory_shifts_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    unit: str = "us"

    @property
    def memory_shifts(self) -> "polars.DataFrame":
        return self.memory_shifts_table.frame()

    @property
    def rows(self) -> "polars.DataFrame":
        return self.table.frame()

    @property
    def series(self) -> "polars.DataFrame":
        return self.series_table.frame()


def history(
    connection: Connection,
    model: str,
    wanted: Wanted,
    device_kind: str | None = None,
    labels: Mapping[str, object] | None = None,
    number: int | None = None,
    branch: str | None = None,
) -> History:
    part = wanted.part()
    where = Conditions()
    where.add_run_filters(model, device_kind, labels)
    listed, first, warnings = series_choice.choose(connection, model, where, number)
    is_step = wanted.value == "time" and not part
    series.require(where, first, any_basis=True)
    subjects = []
    if is_step and first["step_basis"] == "capture":
        subjects = followed.main_programs(connection, where)
    if subjects or (part and part[0] == "program"):  # programs do not depend on the step basis
        warnings, is_step = [], False
    else:
        series.require(where, first)
    subjects = subjects or [followed.choose(connection, where, wanted)]

    text = f"FROM ({series.RECORDS}) WHERE {where} ORDER BY {series.BY_COMMIT}"
    every = fetch(connection, Query(text, where.parameters)).records()
    ancestry, records = _on_branch(connection, every, branch)
    if left_out := len(every) - len(records):
        warnings.append(
            f"Left out {left_out} run(s) of commits that are not on "
            f"{branch or ancestry.default_branch}. Follow another branch with --branch NAME."
        )
    run_ids = None if records == every else [each["run_id"] for each in records]
    if mixed := versions.mixed_releases_warning(
        connection, [series.run_of(each) for each in records]
    ):
        warnings.append(f"{mixed} Until then, no shift is looked for between the two groups.")
    warnings += comparability.shape_warnings(records)

    def figures_of(places: Sequence[int]) -> list[signals.Figures]:
        return signals.read(connection, [records[i] for i in places])

    tables = [fetch(connection, each.query(where, run_ids)) for each in subjects]
    group_of = itemgetter("memory_source") if wanted.value == "memory" else series.method_of
    commits, groups = list(map(series.commit_of, records)), list(map(group_of, records))
    by_parts = figures_of if is_step and not wanted.busy_only else None
    segmentations = [
        shifts.segment(each.column("value"), commits, groups, by_parts) for each in tables
    ]
    boundaries = sorted(
        (
            (each, subject)
            for segmentation, subject in zip(segmentations, subjects, strict=True)
            for each in segmentation.boundaries
        ),
        key=lambda pair: pair[0].first,
    )
    found = []
    for left, (boundary, subject) in zip(range(len(boundaries), 0, -1), boundaries, strict=True):
        shift = _shift(ancestry, records, boundary, subject)
        is_explained = left <= _EXPLAINED_SHIFTS
        found.append(_explained(connection, shift, wanted.busy_only) if is_explained else shift)

    subject, table, segmentation = subjects[0], tables[0], segmentations[0]
    warnings += _warnings(records, table.column("value"), segmentation, subject)
    starts = {each.run.run_id: each.candidates for each in found if each.program == subject.program}
    rows = []
    for i, (row, record) in enumerate(zip(table.rows, records, strict=True)):
        level, candidates = segmentation.level_of.get(i), starts.get(record["run_id"])
        level_us = level if subject.unit == "us" else None
        rows.append(
            (*row, level_us, candidates is not None, i in segmentation.outliers, level, candidates)
        )
    judged = ["level_us", "is_change_point", "is_outlier", "level", "candidates"]
    return History(
        subject.subject,
        Table([*table.columns, *judged], rows),
        found,
        None if segmentation.noise is None else 100 * segmentation.noise,
        warnings,
        subject.query(where, run_ids),
        listed,
        _memory_shifts([] if wanted.value == "memory" else records),
        subject.unit,
    )


def _on_branch(
    connection: Connection, records: list[Record], branch: str | None
) -> tuple[Ancestry, list[Record]]:
    tip = branch and git.commit_of(branch)
    ancestry = Ancestry(connection, records, [tip] if tip else [])
    tips = ancestry.tips_of(branch, records) if branch else []
    line = set(ancestry.line(*tips))
    if branch and not any(ancestry.of(each) in line for each in records):
        raise OpledgerError(f"None of these runs is known to be of a commit on {branch!r}.")
    return ancestry, ancestry.on_line(records, tips)


def _shift(
    ancestry: Ancestry,
    records: list[Record],
    boundary: Boundary,
    subject: Followed,
) -> Shift:
    span = [records[i] for i in boundary.span]
    candidates = shifts.candidates(ancestry, span)
    is_one_commit = len(candidates) == 1 and candidates[0] not in [each["name"] for each in span]
    return Shift(
        run=series.run_of(records[boundary.first]),
        previous_run=series.run_of(records[boundary.previous]),
        before=boundary.before,
        after=boundary.after,
        unit=subject.unit,
        between=(series.run_of(span[0]), series.run_of(span[-1])),
        candidates=candidates,
        previous_commit=span[0]["git_commit"],
        commit=candidates[0] if is_one_commit else None,
        last_commit=span[-1]["git_commit"],
        placed_by=boundary.placed_by,
        program=subject.program,
    )


def _explained(connection: Connection, shift: Shift, busy_only: bool) -> Shift:
    is_up = shift.after > shift.before
    if shift.program:  # the ops' totals would only show that the requests differed
        rows = diff.rows_of(connection, *shift.between, "program", busy_only=False)
        own = (at for at, name in enumerate(rows.column("name")) if name == shift.program)
        return replace(shift, ops_table=rows.take(own))
    verdict = None if shift.unit != "us" else "slower" if is_up else "faster"
    rows, causes = diff.known_change(connection, *shift.between, verdict, busy_only=busy_only)
    ops = diff.movers(rows, slower=is_up, top=_OPS_PER_SHIFT)
    return replace(shift, ops_table=ops, causes_table=causes)


def _warnings(
    records: list[Record], values: list[float | None], segmentation: Segmentation, subject: Followed
) -> list[str]:
    found, known = [], len(values) - values.count(None)
    if not known and all(each["step_basis"] == "capture" for each in records):
        found.append(
            "These runs have no steps, so there is no step to follow. Annotate the steps, "
            "or name the main program with `opledger rebuild RUN --program NAME`."
        )
    elif not known:
        found.append(f"These runs do not show their {subject.subject}.")
    elif segmentation.noise is None:
        found.append(
            f"The history is too short to judge: it has {known} comparable run(s), and "
            f"finding a lasting shift takes {levels.FEWEST_FOR_SHIFTS}."
        )
    if segmentation.unsettled:
        found.append(
            f"The newest run, {records[max(segmentation.unsettled)]['name']}, stands apart. "
            f"It takes {levels.LASTING_RUNS} runs at a new level to tell a shift from an outlier."
        )
    found += [
        f"From {records[first]['name']} to {records[last]['name']}, the values drift by "
        f"{100 * math.expm1(change):+.0f}%, with no one shift."
        for first, last, change in segmentation.drifts
    ]
    if doubtful := [record["name"] for record in records if record["warning_count"]]:
        found.append(
            f"{len(doubtful)} of these runs have warnings, most recently {doubtful[-1]}. "
            "`opledger show RUN` prints them."
        )
    return found


def _memory_shifts(records: list[Record]) -> Table:
    """An allocator's peak and a program's size are different things, so each is followed apart."""
    segmentation = shifts.segment(
        [each["peak_memory_bytes"] for each in records],
        [series.commit_of(each) for each in records],
        [each["memory_source"] for each in records],
    )
    return Table(
        ["run_id", "name", "git_commit", "before_bytes", "after_bytes", "change_pct"],
        [
            (
                *(records[each.first][key] for key in ("run_id", "name", "git_commit")),
                *(each.before, each.after, 100 * (each.after / each.before - 1)),
            )
            for each in segmentation.boundaries
            if each.before
        ],
    )
