-- One row per report, from its timed predictions or else its one pass over a model. The part of the
-- median prediction that is in no op is stored as idle_ps.
--
-- reads: _ops, _runs, contract.ops, steps.predictions
-- when: FROM _runs WHERE source <> 'trace'
INSERT INTO _step_times BY NAME
WITH traced AS (
    SELECT run_id, sum(step_wall_ps) AS ops_ps FROM _ops GROUP BY run_id
)

SELECT
    p.*,
    'step' AS basis,
    'predict' AS name,
    1.2533 * p.stddev_ps / sqrt(p.steps) AS error_ps,
    greatest(p.mean_ps - coalesce(t.ops_ps, 0), 0) AS idle_ps,
    0 AS outside_ps
FROM steps.predictions AS p
LEFT JOIN traced AS t USING (run_id)
UNION ALL BY NAME
SELECT
    run_id,
    'execution' AS basis,
    'one pass' AS name,
    1 AS steps,
    sum(step_wall_ps) AS mean_ps,
    0 AS outside_ps
FROM contract.ops
ANTI JOIN steps.predictions USING (run_id)
WHERE step_wall_ps IS NOT NULL
GROUP BY run_id;
