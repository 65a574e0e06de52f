-- One row per run and basis that its trace has, unless predictions take its place.
--
-- reads: steps.predictions, steps.times
INSERT INTO _step_times BY NAME
SELECT * FROM steps.times
WHERE basis <> 'step' OR run_id NOT IN (SELECT p.run_id FROM steps.predictions AS p);
