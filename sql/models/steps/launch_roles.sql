-- One row per launch that belongs to a step, or is an execution of a program. Work is counted over
-- the whole ones, which include a warm-up, as timing alone tells that from a steady one.
--
-- reads: steps.bases, steps.device_steps, steps.executions, steps.launch_steps,
--   steps.whole_launches
CREATE TABLE steps.launch_roles AS
SELECT
    launch_id,
    if(b.basis = 'step', s.step, e.step) AS step,
    coalesce(s.status = 'steady', FALSE) AS in_steady_step,
    coalesce(e.status = 'steady', FALSE) AS in_steady_execution,
    if(b.basis = 'step', in_steady_step, in_steady_execution) AS is_steady,
    s.status IN ('steady', 'warmup') AS in_whole_step,
    e.status IN ('steady', 'warmup') AS in_whole_execution,
    w.program IS NOT NULL AS is_whole
FROM (
    SELECT d.run_id, l.launch_id, d.step, d.status
    FROM steps.launch_steps AS l
    INNER JOIN steps.device_steps AS d USING (device_id, position)
) AS s
FULL JOIN steps.executions AS e USING (run_id, launch_id)
FULL JOIN steps.whole_launches AS w USING (run_id, launch_id)
INNER JOIN steps.bases AS b USING (run_id);
