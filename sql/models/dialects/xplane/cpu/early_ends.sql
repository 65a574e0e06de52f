-- One row per thunk that is known to have ended before its marker. The thread that finishes a thunk
-- first runs what was waiting for it, and only then writes the marker. So the thunk was over when a
-- consumer started, or when the pool's task that wrote the marker started another thunk.
--
-- reads: cpu.consumers, cpu.marked_thunks, raw.events, xplane.kind_ops, xplane.kinds
CREATE TABLE cpu.early_ends (event_id INTEGER, end_ps BIGINT);

INSERT INTO cpu.early_ends BY NAME
WITH late AS MATERIALIZED (
    FROM cpu.marked_thunks WHERE marker_ps IS NOT NULL
),

by_consumer AS (
    SELECT l.event_id, l.end_ps, t.start_ps
    FROM late AS l
    INNER JOIN cpu.consumers AS c USING (op_id)
    ASOF INNER JOIN (
        SELECT launch_id, op_id, start_ps FROM cpu.marked_thunks
        WHERE op_id IN (SELECT u.consumer_id FROM cpu.consumers AS u)
    ) AS t ON l.launch_id = t.launch_id AND c.consumer_id = t.op_id AND l.start_ps < t.start_ps
),

tasks AS (
    SELECT e.line_id, e.start_ps
    FROM raw.events AS e
    WHERE e.kind_id IN (
            SELECT k.kind_id FROM xplane.kinds AS k WHERE k.name = 'ThreadpoolListener::StartRegion'
        )
),

by_task AS (
    SELECT l.event_id, l.end_ps, t.start_ps
    -- What that task starts may be the body of a loop or a call, which is then not over.
    FROM (FROM late ANTI JOIN (FROM xplane.kind_ops WHERE is_control_flow) USING (kind_id)) AS l
    ASOF INNER JOIN tasks AS k ON l.marker_line_id = k.line_id AND l.marker_ps >= k.start_ps
    ASOF INNER JOIN cpu.marked_thunks AS t ON k.line_id = t.line_id AND k.start_ps <= t.start_ps
    -- A thunk that waits for the pool runs its tasks meanwhile, so it may write another's marker.
    WHERE k.start_ps > l.start_ps AND t.returned_ps <= l.marker_ps
)

SELECT event_id, min(start_ps) AS end_ps
FROM (
    FROM by_consumer
    UNION ALL
    FROM by_task
) AS bounds
WHERE start_ps < bounds.end_ps
GROUP BY event_id;
