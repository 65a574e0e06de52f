-- The mean step on each basis that a run has. Devices run in lockstep, so they are averaged
-- before the spread is taken. Neighbouring steps are alike, so the error allows for their
-- correlation as in a first-order autoregression.
CREATE VIEW any_steps AS
SELECT
    run_id, 'step' AS basis, device_id, step, name, status,
    start_ps, duration_ps, busy_ps, between_ps
FROM device_steps
UNION ALL
SELECT run_id, 'execution', device_id, step, program, status, start_ps, wall_ps, wall_ps, NULL
FROM executions;

CREATE TABLE step_means AS
SELECT
    run_id,
    basis,
    min(name) AS name,
    count(*) FILTER (status = 'steady') AS device_steps,
    avg(duration_ps) FILTER (status = 'steady') AS mean_ps,
    avg(duration_ps - busy_ps - s.between_ps) FILTER (status = 'steady') AS idle_ps,
    avg(s.between_ps) FILTER (status = 'steady') AS between_ps,
    sum(busy_ps) AS inside_ps
FROM any_steps AS s
GROUP BY run_id, basis;

INSERT INTO _step_times BY NAME
WITH series AS (
    SELECT
        run_id,
        basis,
        avg(duration_ps) AS step_ps,
        lag(step_ps) OVER (PARTITION BY run_id, basis ORDER BY step) AS previous_ps
    FROM any_steps
    WHERE status = 'steady'
    GROUP BY run_id, basis, step
),

spread AS (
    SELECT
        run_id,
        basis,
        count(*) AS steps,
        stddev_samp(step_ps) AS stddev_ps,
        corr(step_ps, previous_ps) AS correlation,
        if(steps > 4 AND isfinite(correlation), least(greatest(correlation, 0), 0.9), 0) AS likeness
    FROM series
    GROUP BY run_id, basis
)

SELECT
    m.* EXCLUDE (device_steps, inside_ps),
    s.steps,
    round(s.stddev_ps) AS stddev_ps,
    round(s.stddev_ps * sqrt((1 + s.likeness) / (1 - s.likeness) / s.steps)) AS error_ps,
    b.busy_ps - m.inside_ps AS outside_ps
FROM step_means AS m
INNER JOIN spread AS s USING (run_id, basis)
INNER JOIN busy_times AS b USING (run_id);

CREATE VIEW bases AS
SELECT run_id, coalesce(max(t.basis), 'capture') AS basis  -- 'step' sorts last
FROM _runs
LEFT JOIN _step_times AS t USING (run_id)
GROUP BY run_id;

INSERT INTO _steps BY NAME
SELECT run_id, device_id, step, name, status, start_ps, duration_ps, busy_ps
FROM any_steps
SEMI JOIN bases USING (run_id, basis)
UNION ALL
SELECT
    run_id,
    device_id,
    row_number() OVER (PARTITION BY device_id ORDER BY start_ps, launch_id) - 1,
    program,
    'mixed',
    start_ps,
    wall_ps,
    wall_ps
FROM launch_times
INNER JOIN bases USING (run_id)
WHERE basis = 'capture' AND program IS NOT NULL;

-- One row per launch that belongs to a step or an execution of the main program.
CREATE TABLE launch_roles AS
SELECT
    launch_id,
    if(b.basis = 'step', s.step, e.step) AS step,
    coalesce(s.status = 'steady', FALSE) AS in_steady_step,
    coalesce(e.status = 'steady', FALSE) AS in_steady_execution
FROM (
    SELECT d.run_id, l.launch_id, d.step, d.status
    FROM launch_steps AS l
    INNER JOIN device_steps AS d USING (device_id, position)
) AS s
FULL JOIN executions AS e USING (run_id, launch_id)
INNER JOIN bases AS b USING (run_id);

INSERT INTO _step_ops (step, op_id, wall_ps)
SELECT r.step, w.op_id, sum(w.wall_ps)
FROM wall_times AS w
INNER JOIN launch_roles AS r USING (launch_id)
WHERE r.step IS NOT NULL
GROUP BY ALL;

CREATE TABLE op_steady_times AS
SELECT
    w.op_id,
    sum(w.wall_ps) FILTER (r.in_steady_step) AS in_steps_ps,
    sum(w.wall_ps) FILTER (r.in_steady_execution) AS in_executions_ps
FROM wall_times AS w
INNER JOIN launch_roles AS r USING (launch_id)
GROUP BY w.op_id;
