-- One row per host and step of the Steps line.
--
-- reads: xplane.line_steps
-- when: FROM xplane.line_steps
INSERT INTO contract.step_marks BY NAME
SELECT DISTINCT * EXCLUDE (launch_id), 'Steps' AS name FROM xplane.line_steps;
