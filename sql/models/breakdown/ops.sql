-- One row per step and op that ran in it.
--
-- reads: breakdown.launches, breakdown.split_ops, timing.wall_times
CREATE TABLE breakdown.ops AS
SELECT step_id, op_id, sum(self_ps)::BIGINT AS self_ps, sum(wall_ps)::BIGINT AS wall_ps
FROM (
    SELECT l.step_id, w.op_id, w.self_ps, w.wall_ps
    FROM timing.wall_times AS w
    INNER JOIN breakdown.launches AS l USING (launch_id)
    WHERE l.step_id IS NOT NULL
    UNION ALL
    FROM breakdown.split_ops
)
GROUP BY ALL
HAVING sum(self_ps) <> 0;
