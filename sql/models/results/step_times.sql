-- One row per run with steps, unless it has timed predictions. Devices run in lockstep, so each
-- step is first averaged over them. The spread is taken among steps of the same kind. Neighbouring
-- steps are correlated, so the error treats them as a first-order autoregression.
--
-- reads: _devices, _step_breakdown, breakdown.steps, steps.predictions
-- when: FROM breakdown.steps
INSERT INTO _step_times BY NAME
WITH series AS (
    SELECT
        run_id,
        step,
        kind,
        avg(duration_ps) AS step_ps,
        step_ps - avg(step_ps) OVER (PARTITION BY run_id, kind) AS deviation_ps,
        avg(busy_ps) - avg(avg(busy_ps)) OVER (PARTITION BY run_id, kind) AS busy_deviation_ps
    FROM breakdown.steps
    WHERE status = 'steady'
    GROUP BY run_id, step, kind
),

spread AS (
    SELECT
        run_id,
        count(*) AS steps,
        median(step_ps) AS period_ps,
        nullif(steps - count(DISTINCT kind), 0) AS degrees,
        round(sqrt(sum(deviation_ps ** 2) / degrees)) AS stddev_ps,
        round(sqrt(sum(busy_deviation_ps ** 2) / degrees)) AS busy_stddev_ps,
        corr(deviation_ps, previous_ps) AS correlation,
        if(steps > 4 AND isfinite(correlation), least(greatest(correlation, 0), 0.9), 0)
            AS autocorrelation
    FROM (
        SELECT *, lag(deviation_ps) OVER (PARTITION BY run_id ORDER BY step) AS previous_ps
        FROM series
    )
    GROUP BY run_id
),

means AS (
    SELECT
        run_id,
        max(basis) AS basis,
        min(name) AS name,
        avg(duration_ps) FILTER (status = 'steady') AS mean_ps,
        sum(busy_ps) AS inside_ps,
        max(stall_ps) AS stall_ps,
        arg_max(step, stall_ps) AS stall_step
    FROM breakdown.steps
    GROUP BY run_id
),

parts AS (
    SELECT
        run_id,
        coalesce(sum(p.time_ps) FILTER (regexp_matches(p.part, '^idle|^not recorded')), 0) / s.steps
            AS idle_ps,
        coalesce(sum(p.time_ps) FILTER (p.part = 'idle: compile'), 0) / s.steps AS compile_ps,
        coalesce(sum(p.time_ps) FILTER (p.part = 'exposed communication'), 0) / s.steps
            AS exposed_ps
    FROM _step_breakdown AS p
    INNER JOIN breakdown.steps AS s USING (run_id, device_id, step)
    WHERE s.status = 'steady'
    GROUP BY run_id, s.steps
)

SELECT
    m.* EXCLUDE (inside_ps),
    p.* EXCLUDE (run_id),
    s.steps,
    s.period_ps,
    s.stddev_ps,
    s.busy_stddev_ps,
    round(s.stddev_ps * sqrt((1 + s.autocorrelation) / (1 - s.autocorrelation) / s.steps))
        AS error_ps,
    -- Rounded to nanoseconds, as splitting concurrent ops among steps leaves rounding errors.
    greatest(round(d.busy_ps - m.inside_ps, -3), 0) AS outside_ps
FROM means AS m
INNER JOIN spread AS s USING (run_id)
INNER JOIN parts AS p USING (run_id)
INNER JOIN (SELECT run_id, sum(busy_ps) AS busy_ps FROM _devices GROUP BY ALL) AS d USING (run_id)
ANTI JOIN steps.predictions USING (run_id);
