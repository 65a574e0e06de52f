-- One row per run, with the time that findings are measured against: one step on one device, idle
-- time included. Without steps it is the whole capture on one device. Multiplying a total over the
-- capture by `scale` gives it in the same terms.
--
-- reads: _run_step_times, _summaries, idle_causes
CREATE VIEW _time_per_step AS
WITH idle AS (
    SELECT run_id, sum(per_step_us) AS per_step_us, sum(idle_us) AS idle_us
    FROM idle_causes
    GROUP BY run_id
),

times AS (
    SELECT
        s.run_id,
        s.step_basis,
        s.platform,
        greatest(s.device_count, 1) AS devices,
        coalesce(t.steps, 1) AS steps,
        s.busy_ps / 1e6 AS all_busy_us,
        coalesce(t.busy_ps, s.busy_ps / greatest(s.device_count, 1)) / 1e6 AS busy_us,
        coalesce(t.idle_ps / 1e6, i.per_step_us, i.idle_us / greatest(s.device_count, 1), 0)
            AS idle_us
    FROM _summaries AS s
    LEFT JOIN _run_step_times AS t ON s.run_id = t.run_id
    LEFT JOIN idle AS i ON s.run_id = i.run_id
    WHERE s.busy_ps > 0
)

SELECT
    run_id, step_basis, platform, devices, steps, busy_us, idle_us,
    busy_us + idle_us AS period_us,
    busy_us / all_busy_us AS scale
FROM times;
