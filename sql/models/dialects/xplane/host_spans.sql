-- One row per occurrence of a host op. They nest by time on their thread.
--
-- reads: raw.events, xplane.kind_ops, xplane.threads
INSERT INTO contract.spans BY NAME
WITH occurrences AS (
    SELECT
        e.event_id,
        e.line_id,
        t.lane_id,
        k.op_index,
        k.op_id,
        k.op_type = 'dispatch' AS is_dispatch,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps
    FROM raw.events AS e
    INNER JOIN xplane.kind_ops AS k USING (kind_id)
    INNER JOIN xplane.threads AS t USING (line_id)
    WHERE k.side = 'host'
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
    span_of(event_id, op_index) AS span_id,
    lane_id,
    op_id,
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
