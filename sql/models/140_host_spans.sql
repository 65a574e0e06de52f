-- Host ops nest by time on their thread.
INSERT INTO spans
WITH occurrences AS (
    SELECT
        e.event_id,
        e.line_id,
        k.copy,
        k.op_id,
        k.op_type = 'dispatch' AS is_dispatch,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps
    FROM events AS e
    INNER JOIN kind_ops AS k USING (kind_id)
    WHERE k.side = 'host' AND e.line_id IN (SELECT l.line_id FROM lines AS l)
),

-- JAX marks each dispatch twice, once inside the other.
dispatches AS (
    FROM occurrences
    WHERE is_dispatch
    QUALIFY coalesce(
            lag(end_ps)
                OVER (PARTITION BY line_id, op_id ORDER BY start_ps ASC, end_ps DESC, event_id ASC)
            < end_ps,
            TRUE
        )
)

SELECT
    2 * event_id::BIGINT + copy AS span_id,
    -1 - line_id AS lane_id,
    op_id,
    NULL AS launch_id,
    start_ps,
    end_ps,
    1 AS occurrences,
    line_id AS track_id,
    start_ps AS order_ps,
    TRUE AS can_contain
FROM (
    FROM dispatches
    UNION ALL
    FROM occurrences WHERE NOT is_dispatch
);
