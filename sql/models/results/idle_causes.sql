-- One row per device and cause of its idle time. What the host is not to blame for is the device's.
--
-- reads: _devices, idle.parts, idle.periods
INSERT INTO _idle BY NAME
WITH blamed AS MATERIALIZED (
    SELECT
        p.device_id,
        p.cause,
        p.name,
        sum(p.idle_ps) AS idle_ps,
        sum(if(p.start_ps < s.end_ps, p.idle_ps, 0)) * min(s.weight) AS step_ps,
        sum(if(p.start_ps < e.end_ps, p.idle_ps, 0)) * min(e.weight) AS execution_ps
    FROM (FROM idle.parts WHERE idle_ps > 0) AS p
    ASOF LEFT JOIN (FROM idle.periods WHERE basis = 'step') AS s
        ON p.device_id = s.device_id AND p.start_ps >= s.start_ps
    ASOF LEFT JOIN (FROM idle.periods WHERE basis = 'execution') AS e
        ON p.device_id = e.device_id AND p.start_ps >= e.start_ps
    GROUP BY p.device_id, p.cause, p.name
),

rest AS (
    SELECT device_id, span_ps - compute_ps - exposed_communication_ps - copy_ps AS idle_ps
    FROM _devices
    UNION ALL BY NAME
    SELECT
        device_id,
        sum(idle_ps) FILTER (basis = 'step') * min(weight) FILTER (basis = 'step') AS step_ps,
        sum(idle_ps) FILTER (basis = 'execution') * min(weight) FILTER (basis = 'execution')
            AS execution_ps
    FROM idle.periods
    GROUP BY device_id
    UNION ALL BY NAME
    SELECT device_id, -idle_ps AS idle_ps, -step_ps AS step_ps, -execution_ps AS execution_ps
    FROM blamed
),

causes AS (
    FROM blamed
    UNION ALL
    SELECT
        device_id, 'device', NULL, greatest(sum(idle_ps), 0), greatest(sum(step_ps), 0),
        greatest(sum(execution_ps), 0)
    FROM rest
    GROUP BY device_id
)

-- In whole picoseconds, as parallel sums differ in their last digits.
SELECT d.run_id, c.* REPLACE (round(c.step_ps) AS step_ps, round(c.execution_ps) AS execution_ps)
FROM causes AS c
INNER JOIN _devices AS d USING (device_id)
WHERE d.span_ps IS NOT NULL AND (c.idle_ps > 0 OR c.step_ps >= 1 OR c.execution_ps >= 1);
