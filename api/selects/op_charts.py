"""The queries behind the app's tables and charts of one run."""

from ...sql.errors import OpledgerError
from ...sql.queries import Query
from . import ops as _selects

SORT_COLUMNS = (
    *("rank", "side", "op_type", "op_name", "occurrences"),
    *("total_time_us", "avg_time_us", "self_time_us", "avg_self_time_us", "wall_time_us"),
    *("device_self_pct", "device_cumulative_pct", "host_self_pct", "host_cumulative_pct"),
    *("flop_rate_gflops", "model_flop_rate_gflops", "memory_bw_gibs", "operational_intensity"),
    *("category", "scope", "phase", "kind"),
)


def sorted_ops(ops: Query, column: str, descending: bool) -> Query:
    """Rows of framework_op_stats in any order, with the cumulative columns following it."""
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


def first_rows(query: Query, count: int) -> Query:
    """The first rows, each with the number of rows in all as `row_count`."""
    return Query(
        f"SELECT *, count(*) OVER () AS row_count FROM ({query.text}) LIMIT {count:d}",
        query.parameters,
    )


def slices(run_id: str, by: str, side: str, *, idle: bool, top: int) -> Query:
    """A side's largest ops, types or categories, and the rest as Other."""
    rows = _selects.ops(run_id, by, idle=idle, side=side)
    name = _selects.GROUPINGS[by].name_column
    return Query(
        f"""\
WITH ranked AS (
    SELECT {name} AS name, self_time_us,
        least(row_number() OVER (ORDER BY self_time_us DESC, name), {top:d} + 1) AS place
    FROM ({rows.text})
    WHERE self_time_us > 0
)
SELECT
    place,
    if(place > {top:d}, 'Other', coalesce(nullif(min(name), ''), '(no type)')) AS name,
    sum(self_time_us) AS self_time_us,
    100 * sum(self_time_us) / sum(sum(self_time_us)) OVER () AS self_pct
FROM ranked
GROUP BY place
ORDER BY place""",
        rows.parameters,
    )


def icicle(run_id: str, side: str, root: str) -> Query:
    """Each scope under `root`, with where it starts and ends in the root's wall time, 0-100."""
    return Query(
        """\
WITH placed AS (
    SELECT
        *,
        sum(wall_time_us) OVER (ORDER BY string_split(scope, '/')) - wall_time_us AS before_us,
        sum(wall_time_us) OVER () AS root_us
    FROM scope_stats
    WHERE run_id = $1 AND side = $2 AND NOT is_idle
      AND ($3 = '' OR scope = $3 OR starts_with(scope, $3 || '/'))
)
SELECT
    scope, string_split(scope, '/')[-1] AS part, depth,
    100 * before_us / root_us AS from_pct,
    100 * (before_us + subtree_wall_time_us) / root_us AS to_pct,
    subtree_wall_time_us, forward_us, backward_us, remat_us
FROM placed
WHERE subtree_wall_time_us > root_us / 1000
ORDER BY depth, from_pct""",
        [run_id, side, root],
    )


def step_series(run_id: str) -> Query:
    """A point per step, across devices. Beyond 1,000 steps, neighbours share a point."""
    return Query(
        """\
WITH numbered AS (
    SELECT *, dense_rank() OVER (ORDER BY step) - 1 AS position FROM steps WHERE run_id = ?
)
SELECT
    min(step) AS step, status,
    avg(duration_us) AS duration_us, min(duration_us) AS min_us, max(duration_us) AS max_us
FROM numbered
GROUP BY position // (SELECT 1 + max(position) // 1000 FROM numbered), status
ORDER BY step""",
        [run_id],
    )


def instructions_of(run_id: str, op_name: str) -> Query:
    return Query(
        "SELECT * EXCLUDE (run_id)\nFROM hlo_op_stats\nWHERE run_id = ? AND op_name = ?\n"
        "ORDER BY rank",
        [run_id, op_name],
    )


def spread_of(run_id: str, op_name: str) -> Query:
    """How many steps spent how long in an op, in 20 bins."""
    return Query(
        """\
WITH times AS (
    SELECT
        wall_time_us,
        min(wall_time_us) OVER () AS least_us,
        greatest(max(wall_time_us) OVER () - least_us, least_us / 100, 1e-6) / 20 AS width_us
    FROM step_op_stats
    WHERE run_id = ? AND op_name = ?
)
SELECT
    least_us + width_us * least(floor((wall_time_us - least_us) / width_us), 19) AS from_us,
    from_us + width_us AS to_us,
    count(*) AS steps
FROM times
GROUP BY from_us, width_us
ORDER BY from_us""",
        [run_id, op_name],
    )


def history_of(run_id: str, op_key: str) -> Query:
    """An op's time in the runs that are comparable with this one."""
    return Query(
        """\
SELECT h.name, h.started_at, sum(h.wall_time_per_step_us) AS wall_time_per_step_us
FROM op_history AS h
JOIN runs AS r USING (run_id)
SEMI JOIN (FROM runs WHERE run_id = $1) AS own
    ON (own.model, own.device_kind, own.step_basis) = (r.model, r.device_kind, r.step_basis)
WHERE h.op_key = $2 AND h.wall_time_per_step_us IS NOT NULL AND r.model IS NOT NULL
GROUP BY ALL
ORDER BY h.started_at, h.name""",
        [run_id, op_key],
    )
