-- One row per run and basis that has steady steps, with their spread. Devices run in lockstep, so
-- they are averaged before the spread is taken. Neighbouring steps are alike, so the error allows
-- for their correlation as in a first-order autoregression.
--
-- reads: steps.any_steps, steps.busy_times, steps.means
CREATE TABLE steps.times AS
WITH series AS (
    SELECT
        run_id,
        basis,
        avg(duration_ps) AS step_ps,
        avg(busy_ps + coalesce(between_ps, 0)) AS worked_ps,
        lag(step_ps) OVER (PARTITION BY run_id, basis ORDER BY step) AS previous_ps
    FROM steps.any_steps
    WHERE status = 'steady'
    GROUP BY run_id, basis, step
),

spread AS (
    SELECT
        run_id,
        basis,
        count(*) AS steps,
        stddev_samp(step_ps) AS stddev_ps,
        stddev_samp(worked_ps) AS busy_stddev_ps,
        corr(step_ps, previous_ps) AS correlation,
        if(steps > 4 AND isfinite(correlation), least(greatest(correlation, 0), 0.9), 0) AS likeness
    FROM series
    GROUP BY run_id, basis
)

SELECT
    m.* EXCLUDE (device_steps, whole_steps, inside_ps),
    s.steps,
    round(s.busy_stddev_ps) AS busy_stddev_ps,
    round(s.stddev_ps) AS stddev_ps,
    round(s.stddev_ps * sqrt((1 + s.likeness) / (1 - s.likeness) / s.steps)) AS error_ps,
    b.busy_ps - m.inside_ps AS outside_ps
FROM steps.means AS m
INNER JOIN spread AS s USING (run_id, basis)
INNER JOIN steps.busy_times AS b USING (run_id);
