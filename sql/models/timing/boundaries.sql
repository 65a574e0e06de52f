-- One row per start or end of an overlapping piece, in order of lane and time.
--
-- reads: timing.overlapping_pieces
CREATE TABLE timing.boundaries AS
SELECT
    p.lane_id,
    p.op_id,
    p.launch_id,
    if(side.is_start, p.start_ps, p.end_ps) AS at_ps,
    if(side.is_start, p.weight, -p.weight) AS change
FROM timing.overlapping_pieces AS p
CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (is_start)
ORDER BY p.lane_id, at_ps;
