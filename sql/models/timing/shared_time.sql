-- One row per op and launch that shared time with others. The running total of the loss, read at a
-- piece's end less at its start, is what the piece loses.
--
-- reads: timing.sweep
INSERT INTO timing.deductions BY NAME
SELECT lane_id, op_id, launch_id, 0 AS self_ps, sum(if(is_start, -lost_ps, lost_ps)) AS wall_ps
FROM timing.sweep
WHERE op_id IS NOT NULL
GROUP BY ALL
HAVING wall_ps <> 0;
