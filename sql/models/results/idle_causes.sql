-- One row per device and cause of its idle time. What the host is not to blame for is the device's.
--
-- reads: _devices, _step_times, breakdown.idle_means, idle.gap_causes, steps.predictions
INSERT INTO _idle BY NAME
WITH blamed AS MATERIALIZED (
    SELECT
        device_id,
        cause,
        name,
        sum(line_ps) AS idle_ps,
        if(2 * max(line_ps) > idle_ps, arg_max_null(user_source, line_ps), NULL) AS user_source
    FROM (
        SELECT device_id, cause, name, user_source, sum(idle_ps) AS line_ps
        FROM idle.gap_causes
        GROUP BY ALL
    )
    GROUP BY device_id, cause, name
),

-- A report's step is timed without the profiler, which lengthens the gaps.
scales AS (
    SELECT d.run_id, least(t.idle_ps / nullif(sum(m.step_ps), 0), 1) AS scale
    FROM breakdown.idle_means AS m
    INNER JOIN _devices AS d USING (device_id)
    INNER JOIN (FROM _step_times SEMI JOIN steps.predictions USING (run_id)) AS t USING (run_id)
    GROUP BY d.run_id, t.idle_ps
),

causes AS (
    FROM blamed
    UNION ALL BY NAME
    SELECT
        device_id,
        'device' AS cause,
        greatest(
            d.span_ps - d.compute_ps - d.exposed_communication_ps - d.copy_ps
            - coalesce(b.idle_ps, 0),
            0
        ) AS idle_ps
    FROM _devices AS d
    LEFT JOIN (SELECT device_id, sum(idle_ps) AS idle_ps FROM blamed GROUP BY ALL) AS b
        USING (device_id)
    UNION ALL BY NAME
    FROM breakdown.idle_means
)

SELECT
    d.run_id,
    device_id,
    c.cause,
    c.name,
    min(c.user_source) AS user_source,
    coalesce(sum(c.idle_ps), 0) AS idle_ps,
    sum(c.step_ps * coalesce(s.scale, 1)) AS step_ps
FROM causes AS c
INNER JOIN _devices AS d USING (device_id)
LEFT JOIN scales AS s USING (run_id)
WHERE d.span_ps IS NOT NULL
GROUP BY ALL
HAVING sum(c.idle_ps) > 0 OR sum(c.step_ps) >= 1;
