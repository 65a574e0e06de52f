"""A run's steps one by one. Each figure is a mean over devices, as the step time is."""

from ...sql.engine.queries import Query
from ...sql.engine.tables import run_key

_MOST_BARS, _MOST_OPS = 200, 8

# A step counts if it does on any device, and is then the mean of those. The usual steps are the
# ones that count and are not slow.
_STEPS = """\
WITH on_devices AS (
    SELECT * FROM _steps
    WHERE run_id = $1 AND run_id IN (SELECT run_id FROM _summaries WHERE step_basis <> 'capture')
    QUALIFY (status = 'steady') = bool_or(status = 'steady') OVER (PARTITION BY step)
),
each_step AS (
    SELECT
        step, min(status) AS status, avg(duration_ps) / 1e6 AS duration_us, count(*) AS devices,
        bool_and(status = 'steady')
            AND step NOT IN (SELECT step FROM _slow_steps WHERE run_id = $1) AS is_usual
    FROM on_devices
    GROUP BY step
)"""


def chosen(run_id: str, step: int | None) -> Query:
    """That step or else a typical one, with its neighbours. The last step's end is borrowed from
    the others, so it is typical only if it is alone."""
    return Query(
        f"""{_STEPS}
SELECT
    step, status, duration_us,
    lag(step) OVER in_order AS previous_step, lead(step) OVER in_order AS next_step,
    avg(duration_us) FILTER (is_usual) OVER () AS usual_us,
    count(*) FILTER (is_usual) OVER () AS usual_steps
FROM each_step
WINDOW in_order AS (ORDER BY step)
QUALIFY step = coalesce($2, step)
ORDER BY
    NOT is_usual, next_step IS NULL,
    abs(duration_us - median(duration_us) FILTER (is_usual) OVER ()), step
LIMIT 1""",
        [run_id, step],
    )


def bars(run_id: str) -> Query:
    """One row per step and part. Where steps are too many, the longest stands for its neighbours."""
    return Query(
        f"""{_STEPS},
numbered AS (
    SELECT
        *, ceil(count(*) OVER () / {_MOST_BARS})::BIGINT AS steps_per_bar,
        (row_number() OVER (ORDER BY step) - 1) // steps_per_bar AS bar
    FROM each_step
),
shown AS (
    FROM numbered QUALIFY row_number() OVER (PARTITION BY bar ORDER BY duration_us DESC, step) = 1
)
SELECT
    s.step, s.status, s.duration_us, s.steps_per_bar, coalesce(b.part, 'whole step') AS part,
    coalesce(sum(b.time_ps) / 1e6 / s.devices, s.duration_us) AS time_us
FROM shown AS s
JOIN on_devices AS d USING (step)
LEFT JOIN (FROM _step_breakdown WHERE run_id = $1) AS b USING (device_id, step)
GROUP BY s.step, s.status, s.duration_us, s.steps_per_bar, s.devices, b.part
ORDER BY s.step, part""",
        [run_id],
    )


def left_out(run_id: str) -> Query:
    """One row per reason for which steps do not count."""
    return Query(
        f"""{_STEPS}
SELECT status, count(*) AS step_count, list(step ORDER BY step)[:8] AS first_steps
FROM each_step
WHERE status <> 'steady'
GROUP BY status
ORDER BY min(step)""",
        [run_id],
    )


def _against_usual(keys: str, rows: str, devices: str) -> str:
    """`rows` has the keys, a step and its time_ps on as many devices as `devices` says."""
    return f"""{_STEPS},
times AS (
    SELECT
        {keys},
        coalesce(sum(time_ps / 1e6 / {devices}) FILTER (step = $2), 0) AS this_step_us,
        coalesce(sum(time_ps / 1e6 / {devices}) FILTER (is_usual), 0)
            / (SELECT nullif(count(*), 0) FROM each_step WHERE is_usual) AS usual_step_us
    FROM ({rows}) JOIN each_step USING (step)
    WHERE step = $2 OR is_usual
    GROUP BY ALL
)
SELECT *, this_step_us - usual_step_us AS delta_us FROM times"""


def parts_against_usual(run_id: str, step: int) -> Query:
    rows = "FROM _step_breakdown SEMI JOIN on_devices USING (run_id, device_id, step)"
    text = _against_usual("part, name", rows, "devices")
    return Query(f"{text}\nORDER BY delta_us DESC, this_step_us DESC, part, name", [run_id, step])


def ops_against_usual(run_id: str, step: int) -> Query:
    """The ops that take longer in this step, by at least a thousandth of it."""
    rows = """\
SELECT coalesce(o.display_name, o.op_name) AS op_name, s.step, s.wall_ps AS time_ps, n.all_devices
FROM (FROM _step_ops WHERE run_key = $3) AS s
JOIN (FROM _ops WHERE run_id = $1) AS o USING (op_id)
JOIN (SELECT step, count(*) AS all_devices FROM _steps WHERE run_id = $1 GROUP BY step) AS n
    USING (step)"""
    return Query(
        f"{_against_usual('op_name', rows, 'all_devices')}\n"
        "WHERE delta_us >= (SELECT duration_us / 1000 FROM each_step WHERE step = $2)\n"
        f"ORDER BY delta_us DESC, op_name\nLIMIT {_MOST_OPS}",
        [run_id, step, run_key(run_id)],
    )


def showing(run_id: str, parts: list[str], op_name: str | None, *, steady_first: bool) -> Query:
    """The step that is typical of these parts and this op: half of their time is in steps that
    have more of them. The last step's end is borrowed, so it serves only if no other does."""
    return Query(
        f"""{_STEPS},
times AS (
    SELECT step, [$5 AND status <> 'steady', is_last] AS drawbacks, sum(time_ps) AS time_ps
    FROM (
        SELECT step, time_ps FROM _step_breakdown WHERE run_id = $1 AND list_contains($2, part)
        UNION ALL
        SELECT step, wall_ps FROM _step_ops
        WHERE run_key = $4 AND op_id IN (
            SELECT op_id FROM _ops WHERE run_id = $1 AND coalesce(display_name, op_name) = $3
        )
    )
    JOIN (SELECT *, $5 AND step = max(step) OVER () AS is_last FROM each_step) USING (step)
    GROUP BY ALL
)
SELECT step
FROM times
QUALIFY 2 * sum(time_ps) OVER (PARTITION BY drawbacks ORDER BY time_ps DESC, step)
    >= sum(time_ps) OVER (PARTITION BY drawbacks)
ORDER BY drawbacks, time_ps DESC, step
LIMIT 1""",
        [run_id, parts, op_name, run_key(run_id), steady_first],
    )
