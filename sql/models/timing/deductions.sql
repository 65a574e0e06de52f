-- One row per amount that comes off an op's time in a launch. Self and wall time start as a span's
-- duration, and these rows take off what is not its own. On lanes with overlaps, covered_time.sql
-- and shared_time.sql add more rows.
--
-- reads: contract.lanes, nesting.parents, timing.overlap_lanes
CREATE TABLE timing.deductions AS
SELECT
    p.lane_id,
    p.op_id,
    p.launch_id,
    if(l.is_concurrent, 0, p.children_ps) AS self_ps,
    if(p.lane_id IN (FROM timing.overlap_lanes), 0, p.children_ps) AS wall_ps
FROM nesting.parents AS p
INNER JOIN contract.lanes AS l USING (lane_id);
