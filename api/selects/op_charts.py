"""The figures behind the charts of one run, and of one op."""

from ...sql.engine.queries import Query
from . import ops
from .focus import Focus
from .paths import enclosing_paths

_NAMES_IN_OPS = {
    "op": "coalesce(display_name, op_name)",
    "type": "coalesce(display_type, op_type)",
    "category": "category",
}


def _main_classes(name: str, condition: str) -> str:
    """For each name, the class of ops that takes most of its time."""
    return f"""\
SELECT name, max((wall_ps, op_class))[2] AS op_class
FROM (
    SELECT name, op_class, sum(wall_ps) AS wall_ps
    FROM (SELECT {name} AS name, op_class, wall_ps FROM _ops WHERE {condition})
    GROUP BY ALL
)
GROUP BY name"""


def slices(run_id: str, by: str, side: str, *, idle: bool, top: int) -> Query:
    """A side's largest ops, types or categories, and the rest in one row with no name."""
    rows = ops.grouped(run_id, by, idle=idle, side=side)
    name = ops.GROUPINGS[by].name_column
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
    if(place > {top:d}, NULL, coalesce(min(name), '')) AS name,
    if(place > {top:d}, NULL, min(op_class)) AS op_class,
    sum(self_time_us) AS self_time_us,
    100 * sum(self_time_us) / sum(sum(self_time_us)) OVER () AS self_pct
FROM ranked
LEFT JOIN ({_main_classes(_NAMES_IN_OPS[by], "run_id = ? AND side = ?")}) USING (name)
GROUP BY place
ORDER BY place""",
        [*rows.parameters, run_id, side],
    )


def icicle(run_id: str, side: str, root: str) -> Query:
    """Each scope under `root`, with where it starts and ends in the root's wall time, 0-100."""
    classes = _main_classes(enclosing_paths("scope"), "run_id = $1 AND side = $2")
    return Query(
        f"""\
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
    scope, string_split(scope, '/')[-1] AS part, depth, op_class,
    100 * before_us / root_us AS from_pct,
    100 * (before_us + subtree_wall_time_us) / root_us AS to_pct,
    subtree_wall_time_us, forward_us, backward_us, remat_us
FROM placed
LEFT JOIN ({classes}) ON name = scope
WHERE subtree_wall_time_us > root_us / 1000
ORDER BY depth, from_pct""",
        [run_id, side, root],
    )


def parent_scopes(run_id: str) -> Query:
    return Query(
        "SELECT DISTINCT parent_scope FROM scope_stats "
        "WHERE run_id = ? AND side = 'device' AND parent_scope IS NOT NULL ORDER BY 1",
        [run_id],
    )


def op_named(run_id: str, name: str, side: str) -> Query:
    """A row of op_stats_no_idle, by its name or by that of one of its instructions."""
    return Query(
        """\
FROM op_stats_no_idle
WHERE run_id = $1 AND side = $3 AND (op_name = $2 OR op_name IN (
    SELECT display_name FROM hlo_op_stats WHERE run_id = $1 AND hlo_op = $2
))
ORDER BY op_name <> $2, rank
LIMIT 1""",
        [run_id, name, side],
    )


def instructions_of(run_id: str, op_name: str) -> Query:
    return Query(
        "SELECT * EXCLUDE (run_id)\nFROM hlo_op_stats\nWHERE run_id = ? AND display_name = ?\n"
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
    ON (own.model, own.device_kind, own.step_basis = 'step')
        = (r.model, r.device_kind, r.step_basis = 'step')
WHERE h.op_key = $2 AND h.wall_time_per_step_us IS NOT NULL AND r.model IS NOT NULL
GROUP BY ALL
ORDER BY h.started_at, h.name""",
        [run_id, op_key],
    )


def roofline(run_id: str, part: Focus) -> Query:
    """The instructions whose FLOPs and bytes are known, as points under a roofline."""
    work = ops.of_part("op_work", part)
    return Query(
        f"""\
SELECT
    op_name, hlo_op, op_class, dtype, self_pct, time_us, bound_by, roofline_pct,
    flops / bytes_accessed AS flops_per_byte, flop_rate_gflops / 1e3 AS tflops
FROM {work.text}
WHERE run_id = ? AND flops > 0 AND bytes_accessed > 0 AND flop_rate_gflops > 0""",
        [*work.parameters, run_id],
    )
