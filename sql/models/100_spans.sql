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

-- One row per annotation that may be a step. TensorFlow also marks the calls inside its steps, so
-- one that is inside another counts only if it has a number.
CREATE TABLE step_marks AS
WITH numbers AS (
    SELECT s.event_id, min(s.int_value) AS step_num
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name = 'step_num'
    GROUP BY ALL
)

SELECT
    k.run_id, k.host_id, e.event_id, e.line_id, k.name, n.step_num,
    e.start_ps, e.start_ps + e.duration_ps AS end_ps
FROM events AS e
INNER JOIN kinds AS k USING (kind_id)
LEFT JOIN numbers AS n USING (event_id)
WHERE k.platform = 'host' AND (k.stats['_r'] IS NOT NULL OR k.name = 'TraceContext')
WINDOW
    on_thread AS (
        PARTITION BY e.line_id ORDER BY e.start_ps ASC, e.duration_ps DESC, e.event_id ASC
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ),
    namesakes AS (
        PARTITION BY e.line_id, k.name ORDER BY e.start_ps ASC, e.duration_ps DESC, e.event_id ASC
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
QUALIFY coalesce(
        if(n.step_num IS NULL, max(end_ps) OVER on_thread, max(end_ps) OVER namesakes) < end_ps,
        TRUE
    );

-- One row per step. Of several kinds, the step is the one that the user named, else training, else
-- the most frequent.
CREATE TABLE annotated_steps AS
WITH chosen AS (
    SELECT run_id, m.name
    FROM step_marks AS m
    INNER JOIN _runs AS r USING (run_id)
    GROUP BY run_id, m.name, r.given_program
    QUALIFY row_number() OVER (
            PARTITION BY run_id
            ORDER BY
                m.name IS NOT DISTINCT FROM r.given_program DESC,
                count(*) > 2 AND m.name ILIKE '%train%' AND m.name NOT ILIKE '%epoch%' DESC,
                count(*) DESC,
                m.name ASC
        ) = 1
)

SELECT
    * EXCLUDE (step_num),
    row_number() OVER (PARTITION BY host_id ORDER BY start_ps, event_id) AS position,
    if(
        count(DISTINCT step_num) OVER (PARTITION BY host_id) = count(*) OVER (PARTITION BY host_id),
        step_num,
        position - 1
    ) AS step
FROM step_marks
SEMI JOIN chosen USING (run_id, name);
