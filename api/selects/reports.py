"""The queries behind the app's timings, placements and metrics."""

from ...sql.queries import Query

PHASE_ORDER = "list_position(['compile', 'load_uncached', 'load', 'predict'], phase), phase"

# The kinds of report, and the runs that have each.
HOLDERS = Query("""\
SELECT DISTINCT run_id, 'Timings' AS report FROM timing_samples
UNION SELECT run_id, 'Placement' FROM op_placement
UNION SELECT run_id, 'Metrics' FROM op_metrics
UNION SELECT run_id, 'Optimizations' FROM optimizations
UNION SELECT run_id, 'Optimizations' FROM optimization_totals""")


def timings(run_ids: list[str]) -> Query:
    return Query(
        "SELECT name, t.* EXCLUDE (run_id)\nFROM timing_stats AS t JOIN runs USING (run_id)\n"
        f"WHERE list_contains($1, run_id)\nORDER BY list_position($1, run_id), {PHASE_ORDER}",
        [run_ids],
    )


def placements(run_ids: list[str], name: str, *, costliest_first: bool, top: int) -> Query:
    """The state of each op on each unit in each run. Namesakes are paired up in program order."""
    order = "cost_weight DESC NULLS LAST, position" if costliest_first else "position"
    return Query(
        f"""\
WITH ops AS (
    SELECT *, row_number() OVER (PARTITION BY run_id, op_name ORDER BY position) AS namesake
    FROM op_placement
    WHERE list_contains($1, run_id) AND contains(lower(op_name), lower($2))
),
lines AS (
    SELECT op_name, namesake, max(cost_weight) AS cost_weight, min(position) AS position
    FROM ops
    GROUP BY ALL
),
shown AS (
    SELECT op_name, namesake, row_number() OVER (ORDER BY {order}, op_name) AS line,
        count(*) OVER () AS line_count
    FROM lines
    QUALIFY line <= {top:d}
)
SELECT line, line_count, r.name, o.op_name, o.op_type, 100 * o.cost_weight AS cost_pct,
    s.unit, s.state, s.reason
FROM shown
JOIN ops AS o USING (op_name, namesake)
JOIN op_support AS s ON s.run_id = o.run_id AND s.position = o.position
JOIN runs AS r ON r.run_id = o.run_id
ORDER BY line, list_position($1, o.run_id), s.unit""",
        [run_ids, name],
    )


def metrics(run_id: str) -> Query:
    return Query(
        "SELECT * EXCLUDE (run_id)\nFROM op_metrics\nWHERE run_id = ?\n"
        "ORDER BY metric, value DESC, op_name",
        [run_id],
    )
