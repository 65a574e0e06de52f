-- One row per host and step of the Steps line.
--
-- reads: tpu.steps
-- when: FROM tpu.steps
INSERT INTO contract.step_marks BY NAME
SELECT DISTINCT * EXCLUDE (launch_id), 'Steps' AS name FROM tpu.steps;
