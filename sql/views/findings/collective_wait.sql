-- Devices wait in collectives, but no single device is to blame: ranks take turns being late, or a
-- pipeline's stages wait for each other. `occurrences` counts the devices that cause much of it.
--
-- reads: _collective_time_at_stake, _late_arrivals, _stragglers
CREATE VIEW _finding_collective_wait AS
WITH ops AS (
    SELECT
        run_id,
        sum(wait_us) AS time_us,
        max({
            'us': wait_us, 'op_name': op_name, 'user_source': user_source, 'collective': collective
        }) AS main
    FROM _collective_time_at_stake
    GROUP BY run_id
),

by_device AS (
    SELECT run_id, sum(wait_ps) AS total_ps FROM _late_arrivals GROUP BY run_id, device_id
),

devices AS (
    SELECT run_id, count(*) AS devices
    FROM (
        SELECT run_id, total_ps FROM by_device
        QUALIFY total_ps >= max(total_ps) OVER (PARTITION BY run_id) / 4
    ) AS d
    GROUP BY run_id
),

reasons AS (
    SELECT *
    FROM (
        SELECT run_id, cause, name, sum(wait_ps) AS total_ps
        FROM _late_arrivals
        GROUP BY run_id, cause, name
    ) AS r
    QUALIFY total_ps > sum(total_ps) OVER (PARTITION BY run_id) / 2
)

SELECT
    o.run_id,
    CASE WHEN o.main.collective IN ('send', 'recv') THEN 'pipeline_bubble' ELSE 'late_in_turn' END
        AS code,
    o.time_us,
    5 AS least_pct,
    o.main.op_name,
    o.main.user_source,
    d.devices AS occurrences,
    r.cause,
    r.name
FROM ops AS o
LEFT JOIN devices AS d ON o.run_id = d.run_id
LEFT JOIN reasons AS r ON o.run_id = r.run_id
WHERE
    o.main.collective IN ('send', 'recv')
    OR NOT EXISTS (SELECT 1 FROM _stragglers AS s WHERE s.run_id = o.run_id);
