-- One row per step and op.
--
-- reads: steps.launch_roles, timing.wall_times
INSERT INTO _step_ops BY NAME
SELECT r.step, w.op_id, sum(w.wall_ps) AS wall_ps
FROM timing.wall_times AS w
INNER JOIN steps.launch_roles AS r USING (launch_id)
WHERE r.step IS NOT NULL
GROUP BY ALL;
