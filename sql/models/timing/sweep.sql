-- One row per boundary, with what ran in the time leading up to it. While n ops run, each loses all
-- but 1/n of the time, and `lost_ps` is a running total of that loss. The windows follow the
-- table's order, which saves two sorts. They need no partition, as nothing runs at a lane's end.
--
-- reads: timing.boundaries
CREATE TABLE timing.sweep AS
WITH running AS (
    SELECT
        *,
        coalesce(at_ps - lag(at_ps) OVER (), 0) AS elapsed_ps,
        (sum(change) OVER (ROWS UNBOUNDED PRECEDING))::BIGINT - change AS counts  -- noqa: PRS, CP02
    FROM timing.boundaries
),

counted AS (SELECT *, counts & 2097151 AS running_ops FROM running)

SELECT
    lane_id,
    op_id,
    launch_id,
    change > 0 AS is_start,
    at_ps,
    elapsed_ps,
    counts,
    sum(if(running_ops > 1, elapsed_ps - (elapsed_ps + running_ops // 2) // running_ops, 0))
        OVER (ROWS UNBOUNDED PRECEDING) AS lost_ps  -- noqa: PRS, CP02
FROM counted;
