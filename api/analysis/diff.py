"""Two runs compared: the headline and rows from SQL, with the verdict on them."""

from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

from ...sql.engine.connections import Connection
from ...sql.engine.displayed import Displayed
from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query, Table, fetch, fetch_long
from ...sql.store.runs import Run
from ..selects import changes
from . import baselines, comparability, evidence, series, versions
from .causes import Cause, Explanation, Headline, explain, of_work
from .series import Record
from .verdict import Measures, Verdict, decide

if TYPE_CHECKING:
    import polars

# For two runs with fewer ops than this, fetching plain rows is quicker than importing Arrow.
_MANY_OPS = 50_000
_OP_COUNT = "SELECT count(*) FROM _ops WHERE run_id IN (?, ?)"


@dataclass(frozen=True)
class Diff(Displayed):
    """`judged` is what the verdict rests on: time (the headline's) or programs.

    `gaps` are the rows for time that is in no op. `programs` has a row and a
    verdict for each program, if there are several to judge. `causes` are the main reasons for the
    change, and `unexplained_us` is the rest of it. `unexplained_in` is the row that holds most of
    that, if one does. `shared_pct` is how much of their work the runs share. `idle` splits the idle
    time by what the host was doing. Between two kinds of device, `faster_classes` gives for each
    kind the classes that it runs faster, and how many times.
    """

    base: Run
    run: Run
    basis: str
    base_us: float
    new_us: float
    change_pct: float
    uncertainty_pct: float | None
    verdict: str
    base_outside_us: float | None
    new_outside_us: float | None
    warnings: list[str]
    differences_table: Table = field(repr=False)
    table: Table = field(repr=False)
    query: Query = field(repr=False)
    base_period_us: float | None = None
    new_period_us: float | None = None
    base_busy_us: float | None = None
    new_busy_us: float | None = None
    busy_only: bool = False
    judged: str = "time"
    reasons: list[str] = field(default_factory=list)
    programs_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    causes_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    idle_table: Table = field(default_factory=lambda: Table([], []), repr=False)
    base_peak_memory_bytes: int | None = None
    new_peak_memory_bytes: int | None = None
    memory_source: str | None = None
    base_items_per_second: float | None = None
    new_items_per_second: float | None = None
    faster_classes: dict[str, dict[str, float]] = field(default_factory=dict)
    unexplained_us: float | None = None
    unexplained_in: str | None = None
    shared_pct: float | None = None

    @property
    def causes(self) -> "polars.DataFrame":
        return self.causes_table.frame()

    @property
    def idle(self) -> "polars.DataFrame":
        return self.idle_table.frame()

    @property
    def rows(self) -> "polars.DataFrame":
        return self.table.frame()

    @property
    def differences(self) -> "polars.DataFrame":
        return self.differences_table.frame()

    @property
    def gaps_table(self) -> Table:
        matches = enumerate(self.table.column("matched_by"))
        return self.table.take(at for at, matched_by in matches if matched_by == "idle")

    @property
    def gaps(self) -> "polars.DataFrame":
        return self.gaps_table.frame()

    @property
    def programs(self) -> "polars.DataFrame":
        return self.programs_table.frame()

    def to_dict(self) -> dict[str, Any]:
        return {
            **{k: v for k, v in vars(self).items() if not isinstance(v, Table | Query)},
            "base": self.base.name,
            "run": self.run.name,
            "differences": self.differences_table.records(),
            "gaps": self.gaps_table.records(),
            "programs": self.programs_table.records(),
            "causes": self.causes_table.records(),
            "idle": self.idle_table.records(),
            "rows": self.table.records(),
        }


def diff(
    connection: Connection,
    base: Run,
    run: Run,
    *,
    by: str = "op",
    busy_only: bool = False,
) -> Diff:
    ids = base.run_id, run.run_id
    query = changes.diff_rows(*ids, by, busy_only=busy_only)
    figures = headline(connection, base, run, busy_only=busy_only)
    records = before, after = series.records_of(connection, [base, run])
    baseline = baselines.named(connection, before, after)
    measures = evidence.gather(connection, after, baseline, busy_only=busy_only)
    found = decide(measures)
    warnings = [*comparability.comparability_warnings(records, measures.basis), *found.warnings]
    if not found.time:
        warnings.append(why_no_headline(measures))
    reasons = [*_pooled(found), *found.reasons, *filter(None, [found.remedy])]
    if mixed := versions.mixed_releases_warning(connection, [base, run]):
        reasons, warnings = [], [mixed, *warnings]
    warnings += comparability.run_warnings(
        connection, [base, run], without_rebuild_hint=bool(mixed)
    )
    table = rows_of(connection, base, run, by, busy_only=busy_only)
    programs = Table([], [])
    if by == "program":
        table = programs = evidence.with_verdicts(table, found)
    elif found.programs and measures.basis != "step":
        programs = program_rows(connection, found, base, run)
    if before["memory_source"] and before["memory_source"] == after["memory_source"]:
        figures["memory_source"] = after["memory_source"]
        figures["base_peak_memory_bytes"] = before["peak_memory_bytes"]
        figures["new_peak_memory_bytes"] = after["peak_memory_bytes"]
    figures["base_items_per_second"] = before["items_per_second"]
    figures["new_items_per_second"] = after["items_per_second"]
    idle = fetch(connection, changes.idle_rows(*ids))
    explanation = Explanation()
    # If the times cannot be compared, the rows differ for that reason alone, so no cause is named.
    if found.time and not mixed and base != run:
        moved = table if by == "op" else rows_of(connection, base, run, "op", busy_only=busy_only)
        noise_us = figures["base_us"] * found.time.noise_pct / 100
        explanation = explain(
            moved,
            Table([], []) if busy_only else idle,
            found.verdict,
            Headline(figures["base_us"], figures["new_us"] - figures["base_us"], noise_us),
        )
        figures["faster_classes"] = _faster_classes(connection, before, after)
    differences = comparability.differences(connection, base, run)
    if {"framework", "with_stack"} & {key for key, *_ in differences.rows}:
        warnings.append(
            "The runs differ in framework or in with_stack, and so name their ops differently. "
            "Compare them with --by class."
        )
    return Diff(
        causes_table=explanation.causes,
        unexplained_us=explanation.unexplained_us,
        unexplained_in=explanation.unexplained_in,
        shared_pct=explanation.shared_pct,
        idle_table=idle,
        base=base,
        run=run,
        uncertainty_pct=found.time.noise_pct if found.time else None,
        verdict="no change" if base == run else found.verdict,
        warnings=warnings,
        differences_table=differences,
        table=table,
        query=query,
        busy_only=busy_only,
        judged=found.rule.judged,
        reasons=reasons,
        programs_table=programs,
        **{key: figures[key] for key in figures.keys() & Diff.__annotations__.keys()},
    )


def known_change(
    connection: Connection, base: Run, run: Run, verdict: str | None, *, busy_only: bool = False
) -> tuple[Table, Table]:
    """The rows and causes of a change that other runs have already established. `verdict` is
    `slower`, `faster`, or None for a change in work. Speed is a cause only if it holds most of the
    change."""
    rows = rows_of(connection, base, run, "op", busy_only=busy_only)
    idle = fetch(connection, changes.idle_rows(base.run_id, run.run_id))
    idle = idle.take([]) if busy_only else idle
    if verdict is None:
        return rows, Table(list(Cause._fields), list(map(tuple, of_work(rows, idle))))
    base_us, delta_us = sum(rows.column("base_us")), sum(rows.column("delta_us"))
    return rows, explain(rows, idle, verdict, Headline(base_us, delta_us, abs(delta_us) / 2)).causes


def program_rows(connection: Connection, found: Verdict, base: Run, run: Run) -> Table:
    return evidence.with_verdicts(rows_of(connection, base, run, "program", busy_only=False), found)


def rows_of(connection: Connection, base: Run, run: Run, by: str, *, busy_only: bool) -> Table:
    ids = base.run_id, run.run_id
    query = changes.diff_rows(*ids, by, busy_only=busy_only)
    is_long = by == "op" and fetch(connection, Query(_OP_COUNT, ids)).rows[0][0] >= _MANY_OPS
    return (fetch_long if is_long else fetch)(connection, query)


def headline(connection: Connection, base: Run, run: Run, *, busy_only: bool) -> Record:
    query = changes.headline(base.run_id, run.run_id, busy_only=busy_only)
    (figures,) = fetch(connection, query).records()
    for each, time_us in ((base, figures["base_us"]), (run, figures["new_us"])):
        if not time_us:
            raise OpledgerError(
                f"{each.name} has no timed device ops to compare. See `opledger show`."
            )
    return figures


def why_no_headline(measures: Measures) -> str:
    if measures.basis != "capture":
        return (
            "The runs' steps hold different programs, so each program is judged by itself. "
            "Annotate the steps, or choose them with `opledger rebuild RUN --program NAME`."
        )
    if measures.programs:
        return (
            "These runs have no steps in common, and ran their programs different numbers of "
            "times, so their totals say little. Each program is judged per execution."
        )
    return (
        "These runs have no steps in common, and did different amounts of work, so their totals "
        "say little. Annotate the steps, or compare their shares with `opledger compare`."
    )


def movers(rows: Table, *, slower: bool, top: int) -> Table:
    """The rows that moved most in one direction."""
    sign = 1 if slower else -1
    moved = (at for at, delta in enumerate(rows.column("delta_us")) if sign * (delta or 0) > 0)
    return rows.take(islice(moved, top))


def rest_us(result: Diff, shown: int) -> float:
    """The change in the rows after the first `shown`."""
    return float(sum(result.table.column("delta_us")[shown:]))


def _faster_classes(
    connection: Connection, before: Record, after: Record
) -> dict[str, dict[str, float]]:
    kinds = before["device_kind"], after["device_kind"]
    models = {before["model"], after["model"]} - {None}
    found: dict[str, dict[str, float]] = {}
    if all(kinds) and kinds[0] != kinds[1] and len(models) < 2:
        query = changes.class_ratios(before["run_id"], after["run_id"])
        for op_class, *_, ratio in fetch(connection, query).rows:
            found.setdefault(kinds[ratio < 1], {})[op_class] = max(ratio, 1 / ratio)
    return found


def _pooled(found: Verdict) -> list[str]:
    time = found.time
    if time is None or len(time.base) + len(time.new) == 2:
        return []
    return [
        f"The verdict is on the means of {len(time.base)} and {len(time.new)} runs of "
        f"the two commits: {time.change_pct:+.1f}%."
    ]
