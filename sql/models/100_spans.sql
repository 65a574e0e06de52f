-- The timed occurrences of ops. Each platform adds its own, in the files that follow.
-- A lane is a device, or below zero a host thread. A launch is what one dispatch started on one
-- device: a program's execution or, on a GPU, a kernel or copy outside any.
CREATE TABLE spans (
    span_id BIGINT,
    lane_id INTEGER,
    op_id INTEGER,
    launch_id BIGINT,
    start_ps BIGINT,
    end_ps BIGINT,
    occurrences INTEGER,
    -- Spans on one track nest by time, taken in order of their order_ps.
    track_id BIGINT,
    order_ps BIGINT,
    can_contain BOOLEAN
);

-- origin_line_id and origin_ps say where the host issued the launch, where that is known.
CREATE TABLE launches (
    launch_id BIGINT,
    device_id INTEGER,
    program VARCHAR,
    program_id UBIGINT,
    execution_id BIGINT,
    origin_line_id INTEGER,
    origin_ps BIGINT
);

-- One row per span that runs inside another.
CREATE TABLE children (parent_id BIGINT, lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);

-- Lanes where ops run side by side, so that wall time needs a sweep.
CREATE TABLE tangled_lanes (lane_id INTEGER);

-- What stretches a device's span beyond its ops.
CREATE TABLE span_limits (lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);

-- One row per step that the program annotated. Where it has several kinds of step, such as
-- training and evaluation, the most frequent is the step.
CREATE TABLE annotated_steps AS
WITH roots AS (
    SELECT
        k.run_id, k.host_id, e.event_id, e.line_id, k.name,
        e.start_ps, e.start_ps + e.duration_ps AS end_ps
    FROM events AS e
    INNER JOIN kinds AS k USING (kind_id)
    WHERE k.platform = 'host' AND (k.stats['_r'] IS NOT NULL OR k.name = 'TraceContext')
    QUALIFY coalesce(
            max(end_ps) OVER (
                PARTITION BY e.line_id ORDER BY e.start_ps ASC, e.duration_ps DESC, e.event_id ASC
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) < end_ps,
            TRUE
        )
),

most_frequent AS (
    SELECT run_id, name
    FROM roots
    GROUP BY run_id, name
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY count(*) DESC, name ASC) = 1
),

numbers AS (
    SELECT s.event_id, min(s.int_value) AS step_num
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name = 'step_num'
    GROUP BY ALL
)

SELECT
    r.*,
    row_number() OVER (PARTITION BY r.host_id ORDER BY r.start_ps, r.event_id) AS position,
    if(
        count(DISTINCT n.step_num) OVER (PARTITION BY r.host_id)
        = count(*) OVER (PARTITION BY r.host_id),
        n.step_num,
        position - 1
    ) AS step
FROM roots AS r
SEMI JOIN most_frequent USING (run_id, name)
LEFT JOIN numbers AS n USING (event_id);
