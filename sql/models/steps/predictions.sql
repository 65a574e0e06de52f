-- One row per timed prediction of a report. They are its steps, as they bear none of a profiler's
-- overhead.
--
-- reads: _runs, _timing_samples
CREATE VIEW steps.predictions AS
SELECT run_id, s.duration_ps
FROM _timing_samples AS s
INNER JOIN _runs AS r USING (run_id)
WHERE s.phase = 'predict' AND r.source <> 'trace';
