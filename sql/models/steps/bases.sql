-- One row per run, with the strongest basis that its trace has.
--
-- reads: _runs, steps.times
CREATE VIEW steps.bases AS
SELECT run_id, coalesce(max(t.basis), 'capture') AS basis  -- 'step' sorts last
FROM _runs
LEFT JOIN steps.times AS t USING (run_id)
GROUP BY run_id;
