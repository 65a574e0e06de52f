"""One run's ops, grouped, filtered and sorted."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...sql.engine.errors import OpledgerError
from ...sql.engine.queries import Query
from .conditions import Conditions
from .focus import WHOLE, Focus


@dataclass(frozen=True)
class Grouping:
    view: str
    name_column: str
    type_column: str | None
    order: str
    has_sides: bool = True


_BOTH_NAMES = "' ' || op_name || ' ' || display_name"
GROUPINGS = {
    "op": Grouping("op_stats", "op_name", "op_type", "rank"),
    "type": Grouping("op_type_stats", "op_type", "op_type", "side, self_time_us DESC, op_type"),
    "scope": Grouping("scope_stats", "scope", None, "side, subtree_self_time_us DESC, scope"),
    "layer": Grouping("layer_stats", "layer", None, "self_time_us DESC, layer"),
    "category": Grouping("category_stats", "category", None, "side, self_time_us DESC, category"),
    "class": Grouping("class_stats", "op_class", None, "wall_pct DESC, op_class", False),
    "phase": Grouping("phase_stats", "phase", None, "wall_pct DESC, phase", False),
    "source": Grouping("source_stats", "user_source", None, "self_time_us DESC, user_source"),
    "hlo": Grouping("hlo_op_stats", f"hlo_op || {_BOTH_NAMES}", "op_type", "rank", False),
    "kernel": Grouping("kernel_stats", f"kernel_name || {_BOTH_NAMES}", None, "rank", False),
    "work": Grouping(
        "op_work",
        "concat_ws(' ', hlo_op, op_name)",
        "op_class",
        "self_time_us DESC, op_name, hlo_op",
        False,
    ),
}

_COUNTED = "SELECT * EXCLUDE (exact_count{}) REPLACE (exact_count AS {}) FROM {}(?, ?, ?)"
_RANKED = _COUNTED.format(", as_xprof, with_idle", "occurrences", "_framework_op_rankings")
_ROLLED_UP = _COUNTED.format(", grouped_by", "occurrences", "_rollups")
_OF_PARTS = {
    "op_stats": f"{_RANKED} WHERE NOT as_xprof AND with_idle",
    "op_stats_no_idle": f"{_RANKED} WHERE NOT as_xprof AND NOT with_idle",
    "scope_stats": _COUNTED.format("", "occurrences", "_scope_stats"),
    "hlo_op_stats": _COUNTED.format("", "occurrences", "_hlo_op_stats"),
    "op_work": _COUNTED.format("", "executions", "_op_work"),
    "class_stats": "FROM _class_stats(?, ?, ?)",
    "phase_stats": "FROM _phase_stats(?, ?, ?)",
} | {
    GROUPINGS[by].view: f"SELECT * RENAME (name AS {GROUPINGS[by].name_column}) "
    f"FROM ({_ROLLED_UP} WHERE grouped_by = '{by}')"
    for by in ("type", "category", "layer", "source")
}

SORT_COLUMNS = (
    *("op_name", "side", "self_time_us", "device_self_pct", "device_cumulative_pct"),
    *("host_self_pct", "host_cumulative_pct", "occurrences", "avg_self_time_us", "rank"),
    *("op_type", "total_time_us", "avg_time_us", "wall_time_us"),
    *("flop_rate_gflops", "model_flop_rate_gflops", "memory_bw_gibs", "operational_intensity"),
    *("category", "scope", "phase", "kind", "user_source"),
)


def grouped(
    run_id: str,
    by: str = "op",
    *,
    idle: bool = True,
    side: str | None = None,
    op_type: str | None = None,
    name: str | None = None,
    top: int | None = None,
    scope: str | None = None,
    equal: Mapping[str, str | None] | None = None,
    part: Focus = WHOLE,
) -> Query:
    """`scope` keeps the rows in or below it, and `equal` those with these values in its columns."""
    if by not in GROUPINGS:
        raise OpledgerError(f"Ops cannot be grouped by {by!r}. Choose {', '.join(GROUPINGS)}.")
    grouping = GROUPINGS[by]
    if op_type and grouping.type_column is None:
        raise OpledgerError(f"Rows by {by} have no op type to filter on. Filter on the name.")
    if top is not None and top < 0:
        raise OpledgerError(f"The number of top rows cannot be negative: {top}.")
    where = Conditions()
    where.add("run_id = ?", run_id)
    where.add_contains("side" if grouping.has_sides else "'device'", side)
    where.add_contains(grouping.type_column or "", op_type)
    where.add_contains(grouping.name_column, name)
    where.add("starts_with(scope || '/', ? || '/')", scope)
    for column, value in (equal or {}).items():
        where.add(f"{column}::VARCHAR = ?", value)
    view, columns = grouping.view, "*"
    if not idle and by == "op":
        view = "op_stats_no_idle"
    elif not idle and grouping.has_sides:
        columns = "* REPLACE (self_pct_no_idle AS self_pct)"
        where.add("NOT is_idle")
    limit = "" if top is None else f"\nLIMIT {top:d}"
    rows = of_part(view, part)
    return Query(
        f"SELECT {columns}\nFROM {rows.text}\nWHERE {where}\nORDER BY {grouping.order}{limit}",
        [*rows.parameters, *where.parameters],
    )


def of_part(view: str, part: Focus) -> Query:
    """What stands for a view after FROM. A part's counts are means, and may be fractions."""
    return Query(view) if part == WHOLE else Query(f"({_OF_PARTS[view]})", part.arguments)


def unscoped_programs(run_id: str) -> Query:
    """The programs with a tenth of the time and ops from several lines, but no named scope."""
    return Query(
        r"""
SELECT DISTINCT program
FROM _ops
WHERE run_id = ? AND side = 'device'
GROUP BY program
QUALIFY program IS NOT NULL AND sum(wall_ps) >= 0.1 * sum(sum(wall_ps)) OVER ()
    AND count(DISTINCT user_source) > 1
    AND bool_and(regexp_full_match(
        scope, '\(top level\)|((\w+\([^/]*\)|while|cond|branch_\w+|shard_map|[^/]*->[^/]*)/?)+'
    ))
ORDER BY program""",
        [run_id],
    )


def with_own_shares(ops: Query) -> Query:
    """Rows of op_stats, with their side's shares as self_pct and cumulative_pct."""
    return Query(
        "SELECT *, greatest(device_self_pct, host_self_pct) AS self_pct, "
        "greatest(device_cumulative_pct, host_cumulative_pct) AS cumulative_pct "
        f"FROM ({ops.text}) ORDER BY rank",
        ops.parameters,
    )


def sorted_ops(ops: Query, column: str, descending: bool) -> Query:
    """Rows of op_stats in any order, with the cumulative columns following it."""
    if column not in SORT_COLUMNS:
        raise OpledgerError(f"Ops cannot be sorted by {column!r}.")
    order = f"o.{column} {'DESC' if descending else 'ASC'} NULLS LAST, o.rank"
    return Query(
        f"WITH o AS (\n{ops.text}\n)\n"
        "SELECT * EXCLUDE (run_id) REPLACE (\n"
        "    if(side = 'device', sum(device_self_pct) OVER in_order, 0) AS device_cumulative_pct,\n"
        "    if(side = 'host', sum(host_self_pct) OVER in_order, 0) AS host_cumulative_pct\n"
        f")\nFROM o\nWINDOW in_order AS (ORDER BY {order} ROWS UNBOUNDED PRECEDING)\n"
        f"ORDER BY {order}",
        ops.parameters,
    )
