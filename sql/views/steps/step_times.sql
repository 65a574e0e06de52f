-- One row per run for its steps, if it has any, and one for its whole capture.
--
-- basis: The run's step_basis, or capture.
-- strength: 3 for step, 2 for execution and repeat, 1 for capture.
-- step_name: As in runs; predict for a performance report, whose time is the median prediction.
-- time_us: The mean steady step on one device or, for capture, all busy time, in µs.
-- steps: The number of steady steps in that mean.
-- stddev_us: Their standard deviation, in µs.
-- error_us: The standard error of the mean, in µs. It allows for correlation between neighbouring
--   steps.
-- idle_us: The part of a step in which the device ran nothing, in µs.
-- between_us: The part of a step that is in none of its ops, and not idle, in µs. It is 0 from
--   statistics_version 3 on, where work belongs to the step in which it ran.
-- outside_us: All device work that is in no step, added over devices, in µs.
-- busy_us: time_us without idle_us, in µs.
-- period_us: The median steady step, in µs.
-- compile_us: The part of idle_us spent waiting for compilation, in µs.
--
-- reads: _run_step_times, _summaries
CREATE VIEW step_times AS
SELECT
    run_id,
    basis,
    CASE WHEN basis = 'step' THEN 3 ELSE 2 END AS strength,
    name AS step_name,
    mean_ps / 1e6 AS time_us,
    steps,
    stddev_ps / 1e6 AS stddev_us,
    error_ps / 1e6 AS error_us,
    idle_ps / 1e6 AS idle_us,
    coalesce(between_ps, 0) / 1e6 AS between_us,
    outside_ps / 1e6 AS outside_us,
    busy_ps / 1e6 AS busy_us,
    period_ps / 1e6 AS period_us,
    compile_ps / 1e6 AS compile_us
FROM _run_step_times
UNION ALL
SELECT
    run_id, 'capture', 1, NULL, busy_ps / 1e6, NULL, NULL, NULL, NULL, NULL, NULL,
    busy_ps / 1e6, NULL, NULL
FROM _summaries;
