-- One row per start or end of a crowded piece, with what ran in the time leading up to it.
--
-- reads: timing.crowded
CREATE TABLE timing.sweep AS
WITH boundaries AS (
    SELECT
        p.lane_id,
        p.op_id,
        p.launch_id,
        if(side.is_start, p.start_ps, p.end_ps) AS at_ps,
        if(side.is_start, p.weight, -p.weight) AS change
    FROM timing.crowded AS p
    CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (is_start)
),

running AS (
    SELECT
        *,
        coalesce(at_ps - lag(at_ps) OVER in_time, 0) AS elapsed_ps,
        (sum(change) OVER in_time)::BIGINT - change AS counts
    FROM boundaries
    WINDOW in_time AS (PARTITION BY lane_id ORDER BY at_ps ROWS UNBOUNDED PRECEDING)
)

SELECT
    lane_id,
    op_id,
    launch_id,
    at_ps,
    change > 0 AS is_start,
    elapsed_ps,
    counts,
    (counts & 2097151)::INTEGER AS running_ops
FROM running;
