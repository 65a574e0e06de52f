-- One row per launch whose host call was recorded.
--
-- reads: gpu.launch_groups
INSERT INTO contract.origins BY NAME
SELECT launch_id, origin_line_id AS line_id, origin_ps AS at_ps
FROM gpu.launch_groups
WHERE origin_ps IS NOT NULL;
