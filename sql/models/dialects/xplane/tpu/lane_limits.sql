-- One row per TPU. XProf's span also takes in step markers and, on the ordinary clock, whatever has
-- a tf_op.
--
-- reads: raw.events, xplane.devices, xplane.kinds, xplane.lines
-- when: FROM xplane.devices WHERE platform = 'tpu'
INSERT INTO contract.lane_limits BY NAME
WITH marked AS (
    SELECT kind_id, tf_op IS NOT NULL AND stats['_a'] IS NULL AS has_tf_op
    FROM xplane.kinds
    WHERE platform = 'tpu'
),

device_lines AS (
    SELECT
        l.line_id,
        d.device_id,
        l.name IN ('Steps', 'Sparse Core Steps', 'Framework Ops', 'Sparse Core Ops') AS is_marker
    FROM xplane.lines AS l
    INNER JOIN xplane.devices AS d USING (plane_id)
    WHERE l.platform = 'tpu'
)

SELECT
    l.device_id AS lane_id,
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
FROM raw.events AS e
INNER JOIN marked AS k USING (kind_id)
INNER JOIN device_lines AS l USING (line_id)
WHERE k.has_tf_op OR l.is_marker
GROUP BY l.device_id;
