-- One row per launch whose host call was recorded.
--
-- reads: contract.step_marks, gpu.launch_groups
-- when: FROM contract.step_marks
INSERT INTO contract.origins BY NAME
SELECT launch_id, origin_line_id AS line_id, origin_ps AS at_ps
FROM gpu.launch_groups
WHERE origin_ps IS NOT NULL;
