-- One row per report and basis: its predictions, or its one pass over a model. What the traced ops
-- leave of the median prediction stands where idle time would.
--
-- reads: _ops, _runs, contract.ops, steps.predictions
-- when: FROM _runs WHERE source <> 'trace'
INSERT INTO _step_times BY NAME
WITH predicted AS (
    SELECT
        run_id,
        count(*) AS steps,
        median(duration_ps) AS mean_ps,
        -- From the median absolute deviation, so that a slow first call does not count.
        if(steps > 1, 1.4826 * mad(duration_ps::DOUBLE), NULL) AS stddev_ps
    FROM steps.predictions
    GROUP BY run_id
),

traced AS (
    SELECT run_id, sum(step_wall_ps) AS ops_ps FROM _ops GROUP BY run_id
),

passes AS (
    SELECT
        run_id,
        'execution' AS basis,
        'one pass' AS name,
        1 AS steps,
        sum(execution_wall_ps) AS mean_ps,
        0 AS outside_ps
    FROM contract.ops
    WHERE execution_wall_ps IS NOT NULL
    GROUP BY run_id
)

SELECT
    p.*,
    'step' AS basis,
    'predict' AS name,
    1.2533 * p.stddev_ps / sqrt(p.steps) AS error_ps,
    p.mean_ps - coalesce(t.ops_ps, 0) AS idle_ps,
    0 AS between_ps,
    0 AS outside_ps
FROM predicted AS p
LEFT JOIN traced AS t USING (run_id)
UNION ALL BY NAME
FROM passes;
