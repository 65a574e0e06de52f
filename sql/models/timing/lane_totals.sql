-- One row per lane that ran ops or has limits.
--
-- reads: contract.lane_limits, contract.ops, timing.lane_ops
CREATE TABLE timing.lane_totals AS
WITH totals AS (
    SELECT
        o.lane_id,
        min(o.start_ps) AS start_ps,
        max(o.end_ps) AS end_ps,
        sum(o.self_ps) AS self_ps,
        sum(o.wall_ps) AS wall_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'compute'), 0) AS compute_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'communication'), 0) AS communication_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'copy'), 0) AS copy_ps
    FROM timing.lane_ops AS o
    INNER JOIN contract.ops AS a USING (op_id)
    GROUP BY o.lane_id
)

SELECT
    lane_id,
    t.* EXCLUDE (lane_id, start_ps, end_ps),
    least(t.start_ps, l.start_ps) AS first_ps,
    greatest(t.end_ps, l.end_ps) - first_ps AS span_ps
FROM totals AS t
FULL JOIN contract.lane_limits AS l USING (lane_id);
