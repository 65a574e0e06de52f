-- One row per launch whose host call was recorded.
--
-- reads: contract.step_marks, gpu.launch_groups, xplane.devices, xplane.line_steps
-- when: FROM contract.step_marks
INSERT INTO contract.origins BY NAME
SELECT launch_id, origin_line_id AS line_id, origin_ps AS at_ps
FROM gpu.launch_groups
INNER JOIN xplane.devices AS d USING (device_id)
WHERE origin_ps IS NOT NULL AND d.host_id NOT IN (SELECT s.host_id FROM xplane.line_steps AS s);
