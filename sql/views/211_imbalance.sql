-- One row per run and device that computed, and one per run and host. Devices wait for each other
-- inside collectives, so the straggler is the one that computes longest.
--
-- level: device or host.
-- device: The device. NULL in a host's row.
-- compute_us: Compute time per step in µs, or in all where the run has no steps. For a host, the
--   mean of its devices.
-- excess_pct: How far that is above the mean of the others, in percent. NULL if there are none.
-- is_straggler: Whether it computes longest, and at least 5% longer than the others.
CREATE VIEW imbalance AS
WITH step_counts AS (
    SELECT run_id, device_id, count(*) AS steps
    FROM _steps
    WHERE status <> 'mixed'
    GROUP BY run_id, device_id
),

-- In whole picoseconds, which add up the same in any order.
devices AS (
    SELECT d.run_id, d.host, d.device, round(d.compute_ps / coalesce(c.steps, 1)) AS work_ps
    FROM _devices AS d
    INNER JOIN _summaries AS s ON d.run_id = s.run_id
    LEFT JOIN step_counts AS c ON d.run_id = c.run_id AND d.device_id = c.device_id
    WHERE d.compute_ps > 0 AND (c.steps IS NOT NULL OR s.step_basis = 'capture')
),

workers AS (
    SELECT run_id, 'device' AS level, host, device, work_ps FROM devices
    UNION ALL
    SELECT run_id, 'host', host, NULL, round(avg(work_ps)) FROM devices GROUP BY run_id, host
),

compared AS (
    SELECT
        *,
        max(work_ps) OVER peers AS most_ps,
        (sum(work_ps) OVER peers - work_ps) / nullif(count(*) OVER peers - 1, 0) AS others_ps
    FROM workers
    WINDOW peers AS (PARTITION BY run_id, level)
)

SELECT
    run_id,
    level,
    host,
    device,
    work_ps / 1e6 AS compute_us,
    100 * (work_ps / others_ps - 1) AS excess_pct,
    coalesce(work_ps = most_ps AND work_ps >= 1.05 * others_ps, FALSE) AS is_straggler
FROM compared;
