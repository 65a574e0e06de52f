-- One row per op and launch that shared time with others. While n ops run, each loses all but 1/n
-- of the time. A running total of that loss, read at a piece's end less at its start, is what the
-- piece loses.
--
-- reads: timing.sweep
INSERT INTO timing.deductions BY NAME
WITH losses AS (
    SELECT
        lane_id,
        op_id,
        launch_id,
        is_start,
        sum(if(running_ops > 1, elapsed_ps - (elapsed_ps + running_ops // 2) // running_ops, 0))
            OVER (PARTITION BY lane_id ORDER BY at_ps) AS lost_ps
    FROM timing.sweep
)

SELECT lane_id, op_id, launch_id, 0 AS self_ps, sum(if(is_start, -lost_ps, lost_ps)) AS wall_ps
FROM losses
WHERE op_id IS NOT NULL
GROUP BY ALL
HAVING wall_ps <> 0;
