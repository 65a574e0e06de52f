-- One row per op and launch on a lane with overlaps, to deduct the union of its children's time.
--
-- reads: contract.lanes, nesting.parents, timing.overlap_lanes, timing.self_stretches
INSERT INTO timing.deductions BY NAME
SELECT
    c.lane_id,
    c.op_id,
    c.launch_id,
    if(any_value(l.is_concurrent), sum(c.covered_ps), 0) AS self_ps,
    sum(c.covered_ps) AS wall_ps
FROM (
    SELECT lane_id, op_id, launch_id, end_ps - start_ps AS covered_ps
    FROM nesting.parents
    WHERE lane_id IN (FROM timing.overlap_lanes)
    UNION ALL
    SELECT lane_id, op_id, launch_id, gap_start_ps - gap_end_ps FROM timing.self_stretches
) AS c
INNER JOIN contract.lanes AS l USING (lane_id)
GROUP BY c.lane_id, c.op_id, c.launch_id;
