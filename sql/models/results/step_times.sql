-- One row per run and basis that its trace has, unless predictions take its place.
--
-- reads: steps.periods, steps.predictions, steps.times
INSERT INTO _step_times BY NAME
SELECT
    t.* REPLACE (coalesce(t.compile_ps, p.compile_ps) AS compile_ps),
    p.* EXCLUDE (run_id, compile_ps)
FROM steps.times AS t
LEFT JOIN steps.periods AS p ON t.run_id = p.run_id AND t.basis = 'execution'
WHERE t.basis <> 'step' OR t.run_id NOT IN (SELECT s.run_id FROM steps.predictions AS s);
