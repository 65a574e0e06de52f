-- when: tpu

-- One row per program execution.
CREATE TABLE tpu_modules AS
SELECT
    e.event_id AS launch_id,
    d.device_id,
    d.host_id,
    e.start_ps,
    e.start_ps + e.duration_ps AS end_ps,
    e.execution_id,
    e.consumer_id,
    k.program,
    k.program_id
FROM events AS e
INNER JOIN lines AS l USING (line_id)
INNER JOIN devices AS d USING (plane_id)
INNER JOIN (
    SELECT
        kind_id,
        regexp_replace(name, '\(-?\d+\)$', '') AS program,
        as_id(regexp_extract(name, '\((-?\d+)\)$', 1)) AS program_id
    FROM kinds
    WHERE platform = 'tpu'
) AS k USING (kind_id)
WHERE l.platform = 'tpu' AND l.name = 'XLA Modules';

-- An op belongs to the execution that it starts in. Cutting time into buckets of about one
-- execution turns that range join into a hash join, which needs no sort.
INSERT INTO spans
WITH widths AS (
    SELECT device_id, ((max(end_ps) - min(start_ps)) // count(*) + 1)::BIGINT AS width_ps
    FROM tpu_modules
    GROUP BY device_id
),

disjoint AS (
    SELECT
        launch_id,
        device_id,
        start_ps,
        least(
            greatest(end_ps, start_ps + 1),
            lead(start_ps) OVER (PARTITION BY device_id ORDER BY start_ps, launch_id)
        ) AS end_ps
    FROM tpu_modules
),

buckets AS (
    SELECT m.*, unnest(generate_series(m.start_ps // w.width_ps, m.end_ps // w.width_ps)) AS bucket
    FROM disjoint AS m
    INNER JOIN widths AS w USING (device_id)
),

ops AS (
    SELECT k.kind_id, k.device_id, k.op_id, k.is_recovered, w.width_ps
    FROM kind_ops AS k
    LEFT JOIN widths AS w USING (device_id)
    WHERE k.platform = 'tpu'
),

timed AS (
    SELECT
        e.*,
        o.device_id,
        o.op_id,
        e.start_ps // o.width_ps AS bucket,
        -- The device's own clock is the exact one.
        e.device_start_ps IS NOT NULL AND e.device_duration_ps IS NOT NULL AS has_device_time
    FROM events AS e
    INNER JOIN ops AS o USING (kind_id)
    INNER JOIN lines AS l USING (line_id)
    WHERE l.name = 'XLA Ops'
        OR (l.name IN ('Framework Ops', 'Sparse Core Ops') AND NOT o.is_recovered)
)

SELECT
    2 * e.event_id::BIGINT AS span_id,
    e.device_id AS lane_id,
    e.op_id,
    b.launch_id,
    if(e.has_device_time, e.device_start_ps, e.start_ps) AS span_start_ps,
    span_start_ps + if(e.has_device_time, e.device_duration_ps, e.duration_ps) AS end_ps,
    least(greatest(e.occurrences, 1), 2147483647) AS occurrences,
    e.line_id AS track_id,
    e.start_ps AS order_ps,
    TRUE AS can_contain
FROM timed AS e
LEFT JOIN buckets AS b
    ON
        b.device_id = e.device_id AND b.bucket = e.bucket
        AND e.start_ps >= b.start_ps AND e.start_ps < b.end_ps;

INSERT INTO launches
WITH origins AS (
    SELECT l.host_id, e.line_id, e.start_ps, e.producer_id, e.execution_id
    FROM _events AS e
    INNER JOIN lines AS l USING (line_id)
    WHERE
        l.platform = 'host' AND (e.producer_id IS NOT NULL OR e.execution_id IS NOT NULL)
        AND l.host_id IN (SELECT a.host_id FROM annotated_steps AS a)
),

by_link AS (
    SELECT
        o.host_id,
        o.producer_id AS consumer_id,
        arg_min(o.line_id, o.start_ps) AS line_id,
        min(o.start_ps) AS start_ps
    FROM origins AS o
    WHERE o.producer_id IN (SELECT m.consumer_id FROM tpu_modules AS m)
    GROUP BY ALL
),

by_run_id AS (
    SELECT host_id, execution_id, arg_min(line_id, start_ps) AS line_id, min(start_ps) AS start_ps
    FROM origins
    WHERE execution_id IS NOT NULL
    GROUP BY ALL
)

SELECT
    m.launch_id,
    m.device_id,
    m.program,
    m.program_id,
    m.execution_id,
    coalesce(by_link.line_id, by_run_id.line_id) AS origin_line_id,
    coalesce(by_link.start_ps, by_run_id.start_ps) AS origin_ps
FROM tpu_modules AS m
LEFT JOIN by_link USING (host_id, consumer_id)
LEFT JOIN by_run_id USING (host_id, execution_id);

-- XProf's span also takes in step markers and, on the ordinary clock, whatever has a tf_op.
INSERT INTO span_limits
WITH marked AS (
    SELECT kind_id, tf_op IS NOT NULL AND stats['_a'] IS NULL AS has_tf_op
    FROM kinds
    WHERE platform = 'tpu'
),

device_lines AS (
    SELECT
        l.line_id,
        d.device_id,
        l.name IN ('Steps', 'Sparse Core Steps', 'Framework Ops', 'Sparse Core Ops') AS is_marker
    FROM lines AS l
    INNER JOIN devices AS d USING (plane_id)
    WHERE l.platform = 'tpu'
)

SELECT
    l.device_id,
    min(least(
        if(k.has_tf_op, e.start_ps, NULL),
        if(l.is_marker, coalesce(e.device_start_ps, e.start_ps), NULL)
    )) AS start_ps,
    max(greatest(
        if(k.has_tf_op, e.start_ps + e.duration_ps, NULL),
        if(
            l.is_marker,
            coalesce(e.device_start_ps + e.device_duration_ps, e.start_ps + e.duration_ps),
            NULL
        )
    )) AS end_ps
FROM events AS e
INNER JOIN marked AS k USING (kind_id)
INNER JOIN device_lines AS l USING (line_id)
WHERE k.has_tf_op OR l.is_marker
GROUP BY l.device_id;
