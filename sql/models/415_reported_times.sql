-- when: reports

-- A report is always alone in its stage.

-- A report of one pass over a model is one execution.
UPDATE op_totals SET execution_wall_ps = wall_ps
WHERE side = 'device' AND (SELECT source FROM _runs) IN ('tvm', 'unfused');

INSERT INTO _step_times (run_id, basis, name, steps, mean_ps, outside_ps)
SELECT min(run_id), 'execution', 'one pass', 1, sum(execution_wall_ps), 0
FROM op_totals
WHERE (SELECT source FROM _runs) IN ('tvm', 'unfused')
HAVING sum(execution_wall_ps) IS NOT NULL;

-- Timed predictions are the step, as they bear none of the profiler's overhead. What the traced
-- ops leave of the median stands where idle time would.
DELETE FROM _step_times
WHERE basis = 'step' AND EXISTS (FROM _timing_samples WHERE phase = 'predict');

INSERT INTO _step_times BY NAME
WITH predictions AS (
    SELECT
        min(run_id) AS run_id,
        count(*) AS steps,
        median(duration_ps) AS mean_ps,
        -- From the median absolute deviation, so that a slow first call does not count.
        if(steps > 1, 1.4826 * mad(duration_ps::DOUBLE), NULL) AS stddev_ps
    FROM _timing_samples
    WHERE phase = 'predict'
)

SELECT
    *,
    'step' AS basis,
    'predict' AS name,
    1.2533 * stddev_ps / sqrt(steps) AS error_ps,
    mean_ps - (SELECT coalesce(sum(o.step_wall_ps), 0) FROM op_totals AS o) AS idle_ps,
    0 AS between_ps,
    0 AS outside_ps
FROM predictions
WHERE steps > 0;
