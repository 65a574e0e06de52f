-- One row per report with timed predictions, which serve as its steps, as they have no profiler
-- overhead. The median and a robust deviation keep a slow first call from counting.
--
-- reads: _runs, _timing_samples
CREATE VIEW steps.predictions AS
SELECT
    run_id,
    count(*) AS steps,
    median(s.duration_ps) AS mean_ps,
    if(steps > 1, 1.4826 * mad(s.duration_ps::DOUBLE), NULL) AS stddev_ps
FROM _timing_samples AS s
INNER JOIN _runs AS r USING (run_id)
WHERE s.phase = 'predict' AND r.source <> 'trace'
GROUP BY run_id;
