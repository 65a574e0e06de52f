-- One row per occurrence of an op. It belongs to the execution that it starts in. Cutting time into
-- buckets of about one execution turns that range join into a hash join, which needs no sort.
--
-- reads: raw.events, tpu.modules, xplane.devices, xplane.kind_ops, xplane.lines
INSERT INTO contract.spans BY NAME
WITH widths AS (
    SELECT device_id, ((max(end_ps) - min(start_ps)) // count(*) + 1)::BIGINT AS width_ps
    FROM tpu.modules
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
    FROM tpu.modules
),

buckets AS (
    SELECT m.*, unnest(generate_series(m.start_ps // w.width_ps, m.end_ps // w.width_ps)) AS bucket
    FROM disjoint AS m
    INNER JOIN widths AS w USING (device_id)
),

ops AS (
    SELECT kind_id, op_id, is_recovered FROM xplane.kind_ops WHERE platform = 'tpu'
),

-- TPUs share their ops' kinds, so only the line tells the device.
op_lines AS (
    SELECT l.line_id, device_id, w.width_ps, l.name = 'XLA Ops' AS is_main
    FROM xplane.lines AS l
    INNER JOIN xplane.devices USING (plane_id)
    LEFT JOIN widths AS w USING (device_id)
    WHERE l.platform = 'tpu' AND l.name IN ('XLA Ops', 'Framework Ops', 'Sparse Core Ops')
),

timed AS (
    SELECT
        e.*,
        l.device_id,
        o.op_id,
        e.start_ps // l.width_ps AS bucket,
        -- The device's own clock is the exact one.
        e.device_start_ps IS NOT NULL AND e.device_duration_ps IS NOT NULL AS has_device_time
    FROM raw.events AS e
    INNER JOIN ops AS o USING (kind_id)
    INNER JOIN op_lines AS l USING (line_id)
    WHERE l.is_main OR NOT o.is_recovered
)

SELECT
    span_of(e.event_id, 0) AS span_id,
    e.device_id AS lane_id,
    e.op_id,
    b.launch_id,
    if(e.has_device_time, e.device_start_ps, e.start_ps) AS start_ps,
    if(e.has_device_time, e.device_start_ps + e.device_duration_ps, e.start_ps + e.duration_ps)
        AS end_ps,
    least(greatest(e.occurrences, 1), 2147483647) AS occurrences,
    e.line_id AS track_id,
    e.start_ps AS order_ps,
    TRUE AS can_contain
FROM timed AS e
LEFT JOIN buckets AS b
    ON
        b.device_id = e.device_id AND b.bucket = e.bucket
        AND e.start_ps >= b.start_ps AND e.start_ps < b.end_ps;
