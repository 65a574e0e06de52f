-- One row per part of a gap that the host is to blame for, with the gap's start.
--
-- A host that waits for its device gives up a lead of that length, and all idle time would have
-- come out of that lead. So routine work is blamed on the last wait while any lead would be left.
-- The lead is a running sum that stops at 0.
--
-- reads: contract.waits, idle.host_spans, idle.host_stretches, idle.late_kernels, idle.pieces,
--   idle.threads
CREATE TABLE idle.parts AS
WITH waits AS (
    SELECT
        t.thread_id,
        w.start_ps AS at_ps,
        w.end_ps - w.start_ps AS change_ps,
        {
            'cause': if(c.cause = 'allocation', c.cause, 'sync'),
            'name': if(c.cause = 'allocation', c.name, coalesce(o.name, c.name)),
            'user_source': h.user_source
        } AS wait
    FROM contract.waits AS w
    INNER JOIN idle.threads AS t USING (line_id)
    ASOF INNER JOIN idle.host_stretches AS h
        ON t.thread_id = h.thread_id AND w.start_ps >= h.start_ps
    LEFT JOIN idle.host_spans AS o ON h.operator_id = o.span_id
    LEFT JOIN idle.host_spans AS c ON h.call_id = c.span_id
    QUALIFY coalesce(
            w.end_ps > max(w.end_ps) OVER (
                PARTITION BY t.thread_id ORDER BY w.start_ps ASC, w.end_ps DESC
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ),
            TRUE
        )
),

summed AS (
    SELECT
        * EXCLUDE (wait),
        row_number() OVER so_far AS place,
        sum(change_ps) OVER so_far::BIGINT - change_ps AS before_ps,
        arg_max(wait, at_ps) OVER so_far AS last_wait
    FROM (
        SELECT *, -idle_ps AS change_ps FROM idle.pieces
        UNION ALL BY NAME
        FROM waits
        INNER JOIN (SELECT DISTINCT device_id, thread_id FROM idle.pieces) USING (thread_id)
    )
    WINDOW so_far AS (
        PARTITION BY device_id, thread_id ORDER BY at_ps, start_ps NULLS FIRST
        ROWS UNBOUNDED PRECEDING
    )
),

divided AS MATERIALIZED (
    SELECT
        *,
        before_ps - min(before_ps) OVER (
            PARTITION BY device_id, thread_id ORDER BY place ROWS UNBOUNDED PRECEDING
        ) AS lead_ps,
        if(is_routine, least(idle_ps, lead_ps), 0) AS catching_up_ps
    FROM summed
)

SELECT device_id, start_ps, cause, name, user_source, sum(idle_ps)::BIGINT AS idle_ps
FROM (
    SELECT device_id, start_ps, cause, name, user_source, idle_ps - catching_up_ps AS idle_ps
    FROM divided
    UNION ALL
    SELECT device_id, start_ps, unnest(last_wait), catching_up_ps FROM divided
    UNION ALL
    SELECT device_id, start_ps, 'dispatch', program, NULL, end_ps - start_ps FROM idle.late_kernels
)
WHERE idle_ps > 0
GROUP BY ALL;
