"""Timings and placements, of one run or several."""

from ...sql.engine.queries import Query
from .one_run import PHASE_ORDER

_VIEWS = ("timing_samples", "op_placement", "op_metrics", "optimizations", "optimization_totals")

# Each run, and each of the reports' views in which it has rows.
HOLDERS = Query(
    "\nUNION ALL ".join(f"SELECT DISTINCT run_id, '{view}' AS view FROM {view}" for view in _VIEWS)
)


def timings(run_ids: list[str], statistic: str) -> Query:
    """Each run's phases, with one statistic's ratio to that of the first run."""
    return Query(
        f"""\
SELECT
    name, t.* EXCLUDE (run_id),
    {statistic} / nullif(min({statistic}) FILTER (run_id = $1[1]) OVER (PARTITION BY phase), 0) AS ratio
FROM timing_stats AS t JOIN runs USING (run_id)
WHERE list_contains($1, run_id)
ORDER BY list_position($1, run_id), {PHASE_ORDER}""",
        [run_ids],
    )


def of_runs(view: str, run_ids: list[str], order: str) -> Query:
    """Several runs' rows of a view, each with its run's name."""
    return Query(
        f"SELECT name AS run, v.* EXCLUDE (run_id)\nFROM {view} AS v JOIN runs USING (run_id)\n"
        f"WHERE list_contains($1, run_id)\nORDER BY list_position($1, run_id), {order}",
        [run_ids],
    )


def placements(run_ids: list[str], name: str, *, costliest_first: bool, top: int) -> Query:
    """The state of each op on each unit in each run. Ops of one name pair up in program order."""
    order = "cost_weight DESC NULLS LAST, position" if costliest_first else "position"
    return Query(
        f"""\
WITH ops AS (
    SELECT *, row_number() OVER (PARTITION BY run_id, op_name ORDER BY position) AS nth_of_name
    FROM op_placement
    WHERE list_contains($1, run_id) AND contains(lower(op_name), lower($2))
),
lines AS (
    SELECT op_name, nth_of_name, max(cost_weight) AS cost_weight, min(position) AS position
    FROM ops
    GROUP BY ALL
),
shown AS (
    SELECT op_name, nth_of_name, row_number() OVER (ORDER BY {order}, op_name) AS line,
        count(*) OVER () AS line_count
    FROM lines
    QUALIFY line <= {top:d}
)
SELECT line, line_count, r.name, o.op_name, o.op_type, 100 * o.cost_weight AS cost_pct,
    s.unit, s.state, s.reason
FROM shown
JOIN ops AS o USING (op_name, nth_of_name)
JOIN op_support AS s ON s.run_id = o.run_id AND s.position = o.position
JOIN runs AS r ON r.run_id = o.run_id
ORDER BY line, list_position($1, o.run_id), s.unit""",
        [run_ids, name],
    )


def units_by_state(run_id: str) -> Query:
    """One row per planned op, with the units that could, cannot and may run it."""
    return Query(
        """\
SELECT
    position, op_name, coalesce(preferred, 'nowhere') AS runs_on,
    list(unit ORDER BY unit) FILTER (state = 'could run') AS could_run,
    list(unit ORDER BY unit) FILTER (state = 'cannot') AS cannot,
    list(unit ORDER BY unit) FILTER (state = 'unknown') AS unknown,
    100 * cost_weight AS cost_pct
FROM op_placement JOIN op_support USING (run_id, position, op_name)
WHERE run_id = ?
GROUP BY position, op_name, preferred, cost_weight
ORDER BY position""",
        [run_id],
    )
