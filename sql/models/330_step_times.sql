-- The mean step on each basis that this run has. Devices run in lockstep, so they are averaged
-- before the spread is taken. Neighbouring steps are alike, so the error allows for their
-- correlation as in a first-order autoregression.
INSERT INTO _step_times BY NAME
WITH steady AS (
    SELECT
        'step' AS basis,
        name,
        step,
        duration_ps,
        duration_ps - busy_ps - between_ps AS idle_ps,
        between_ps
    FROM device_steps
    WHERE status = 'steady'
    UNION ALL
    SELECT 'execution' AS basis, program, step, wall_ps, NULL, NULL
    FROM executions
    WHERE status = 'steady'
),

means AS (
    SELECT
        basis,
        min(name) AS name,
        avg(duration_ps) AS mean_ps,
        avg(idle_ps) AS idle_ps,
        avg(between_ps) AS between_ps
    FROM steady
    GROUP BY basis
),

series AS (
    SELECT
        basis,
        avg(duration_ps) AS step_ps,
        lag(step_ps) OVER (PARTITION BY basis ORDER BY step) AS previous_ps
    FROM steady
    GROUP BY basis, step
),

spread AS (
    SELECT
        basis,
        count(*) AS steps,
        stddev_samp(step_ps) AS stddev_ps,
        corr(step_ps, previous_ps) AS correlation,
        if(steps > 4 AND isfinite(correlation), least(greatest(correlation, 0), 0.9), 0) AS likeness
    FROM series
    GROUP BY basis
),

inside AS (
    SELECT 'step' AS basis, sum(busy_ps) AS busy_ps FROM device_steps
    UNION ALL
    SELECT 'execution' AS basis, sum(wall_ps) FROM executions
)

SELECT
    m.*,
    s.steps,
    round(s.stddev_ps) AS stddev_ps,
    round(s.stddev_ps * sqrt((1 + s.likeness) / (1 - s.likeness) / s.steps)) AS error_ps,
    (SELECT sum(d.busy_ps) FROM _devices AS d) - i.busy_ps AS outside_ps
FROM means AS m
INNER JOIN spread AS s USING (basis)
INNER JOIN inside AS i USING (basis);

CREATE TABLE basis AS
SELECT coalesce(max(basis), 'capture') AS basis FROM _step_times;  -- 'step' sorts last

INSERT INTO _steps BY NAME
SELECT device_id, step, name, status, start_ps, duration_ps, busy_ps
FROM device_steps
WHERE (FROM basis) = 'step'
UNION ALL
SELECT device_id, step, program, status, start_ps, wall_ps, wall_ps
FROM executions
WHERE (FROM basis) = 'execution'
UNION ALL
SELECT
    device_id,
    row_number() OVER (PARTITION BY device_id ORDER BY start_ps, launch_id) - 1,
    program,
    'mixed',
    start_ps,
    wall_ps,
    wall_ps
FROM launch_times
WHERE (FROM basis) = 'capture' AND program IS NOT NULL;

-- One row per launch that belongs to a step or an execution of the main program.
CREATE TABLE launch_roles AS
SELECT
    launch_id,
    if((FROM basis) = 'step', s.step, e.step) AS step,
    coalesce(s.status = 'steady', FALSE) AS in_steady_step,
    coalesce(e.status = 'steady', FALSE) AS in_steady_execution
FROM (
    SELECT l.launch_id, d.step, d.status
    FROM launch_steps AS l
    INNER JOIN device_steps AS d USING (device_id, position)
) AS s
FULL JOIN executions AS e USING (launch_id);

CREATE TABLE step_ops AS
SELECT r.step, w.op_id, r.in_steady_step, r.in_steady_execution, sum(w.wall_ps)::BIGINT AS wall_ps
FROM wall_times AS w
INNER JOIN launch_roles AS r USING (launch_id)
GROUP BY ALL;

INSERT INTO _step_ops (step, op_id, wall_ps)
SELECT step, op_id, wall_ps FROM step_ops WHERE step IS NOT NULL;

CREATE TABLE op_step_means AS
SELECT
    op_id,
    sum(wall_ps) FILTER (in_steady_step)
    / (SELECT count(*) FROM device_steps AS s WHERE s.status = 'steady') AS step_wall_ps,
    sum(wall_ps) FILTER (in_steady_execution)
    / (SELECT count(*) FROM executions AS e WHERE e.status = 'steady') AS execution_wall_ps
FROM step_ops
GROUP BY op_id;
