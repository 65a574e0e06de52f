-- One row per launch in a step of the Steps line, which counts as issued when that began.
--
-- reads: xplane.line_steps
-- when: FROM xplane.line_steps
INSERT INTO contract.origins BY NAME
SELECT launch_id, line_id, start_ps AS at_ps, TRUE AS is_nominal FROM xplane.line_steps;
