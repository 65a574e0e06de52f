-- One row per run, basis and time that a verdict can rest on. For a program, `measure` is its
-- identity. `spread` and `error` are fractions of the time. `host_share` is the fraction that
-- depends on the speed of the host's CPU.
--
-- reads: _program_times, _run_step_times, _summaries
CREATE VIEW _measures AS
WITH times AS (
    SELECT t.*, s.platform FROM _run_step_times AS t INNER JOIN _summaries AS s
        ON t.run_id = s.run_id
),

programs AS (
    SELECT
        p.*,
        s.platform,
        ceil(p.executions / p.device_count) AS samples,
        p.identity AS measure
    FROM _program_times AS p
    INNER JOIN _summaries AS s ON p.run_id = s.run_id
),

-- A median's error is 1.2533 times a mean's.
measures AS (
    SELECT
        run_id, platform, 'step' AS basis, 'time' AS measure,
        mean_ps / 1e6 AS time_us, steps AS samples, stddev_ps / 1e6 AS spread_us,
        error_ps / 1e6 AS error_us,
        CASE WHEN basis = 'step' THEN 0 ELSE coalesce(idle_ps, 0) / 1e6 END AS gap_us
    FROM times
    UNION ALL
    SELECT
        run_id, platform, 'step', 'busy time',
        busy_ps / 1e6, steps, coalesce(busy_stddev_ps, stddev_ps) / 1e6,
        coalesce(busy_stddev_ps / sqrt(steps), error_ps) / 1e6, 0
    FROM times
    UNION ALL
    SELECT run_id, platform, 'capture', 'time', busy_ps / 1e6, 1, NULL, NULL, 0
    FROM _summaries
    UNION ALL
    SELECT
        run_id, platform, 'program median', measure,
        median_us, samples, spread_us, 1.2533 * spread_us / sqrt(samples), 0
    FROM programs
    UNION ALL
    SELECT
        run_id, platform, 'program mean', measure,
        mean_us + compile_us, samples - 1, stddev_us, stddev_us / sqrt(samples - 1), compile_us
    FROM programs
    WHERE samples >= 4
)

SELECT
    run_id,
    basis,
    measure,
    time_us,
    cast(samples AS BIGINT) AS samples,
    coalesce(spread_us / time_us, 0) AS spread,
    -- One sample shows no scatter. On a CPU, one execution may take several times the next one's.
    CASE
        WHEN samples > 1 THEN coalesce(error_us / time_us, 0)
        WHEN platform = 'cpu' AND starts_with(basis, 'program') THEN 0.5
        ELSE 0.05
    END AS error,
    CASE WHEN platform = 'cpu' THEN 1 ELSE greatest(gap_us / time_us, 0) END AS host_share
FROM measures
WHERE time_us > 0;
