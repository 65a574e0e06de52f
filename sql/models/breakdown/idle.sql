-- One row per step and cause of its idle time. The last step ends with a copy of the median step's
-- wait, and takes that wait's causes too. Idle time not blamed on the host has the cause 'device',
-- or NULL if the profiler lost part of the step.
--
-- reads: breakdown.step_times, idle.gap_causes
CREATE TABLE breakdown.idle AS
WITH placed AS MATERIALIZED (
    SELECT
        s.step_id, s.is_last, p.cause, p.name, p.idle_ps,
        p.start_ps >= s.main_end_ps AS is_after_work
    FROM idle.gap_causes AS p
    ASOF INNER JOIN breakdown.step_times AS s
        ON p.device_id = s.device_id AND p.start_ps >= s.start_ps
    WHERE p.start_ps < s.until_ps AND NOT (is_after_work AND s.median_step_id IS NOT NULL)
),

blamed AS (
    SELECT step_id, cause, name, sum(idle_ps) AS blamed_ps
    FROM (
        SELECT step_id, cause, name, idle_ps FROM placed
        UNION ALL
        SELECT s.step_id, p.cause, p.name, p.idle_ps
        FROM placed AS p
        INNER JOIN breakdown.step_times AS s ON p.step_id = s.median_step_id
        WHERE p.is_after_work
    )
    GROUP BY ALL
),

scaled AS MATERIALIZED (
    SELECT
        step_id,
        b.cause,
        b.name,
        (
            b.blamed_ps * s.idle_ps
            // greatest(sum(b.blamed_ps) OVER (PARTITION BY step_id), s.idle_ps)
        )::BIGINT AS idle_ps
    FROM blamed AS b
    INNER JOIN breakdown.step_times AS s USING (step_id)
)

FROM scaled
UNION ALL
SELECT
    step_id,
    if(list_contains(s.disturbances, 'blind spot'), NULL, 'device'),
    NULL,
    (s.idle_ps - coalesce(f.idle_ps, 0))::BIGINT
FROM breakdown.step_times AS s
LEFT JOIN (SELECT step_id, sum(idle_ps) AS idle_ps FROM scaled GROUP BY ALL) AS f USING (step_id);
