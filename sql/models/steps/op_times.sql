-- One row per op that ran in steps or executions, with its times in the steady ones and its spans
-- in the whole ones.
--
-- reads: steps.launch_roles, timing.wall_times
CREATE TABLE steps.op_times AS
SELECT
    w.op_id,
    sum(w.wall_ps) FILTER (r.in_steady_step) AS in_steps_ps,
    sum(w.wall_ps) FILTER (r.in_steady_execution) AS in_executions_ps,
    count(*) FILTER (w.counts AND r.is_steady) AS occurrences,
    count(*) FILTER (w.counts AND r.in_whole_step) AS step_spans,
    count(*) FILTER (w.counts AND r.in_whole_execution) AS execution_spans,
    count(*) FILTER (w.counts AND r.is_whole) AS program_spans,
    sum(w.end_ps - w.start_ps) FILTER (r.is_steady) AS total_ps,
    sum(w.self_ps) FILTER (r.is_steady) AS self_ps
FROM timing.wall_times AS w
INNER JOIN steps.launch_roles AS r USING (launch_id)
GROUP BY w.op_id;
