-- Most spans are leaves that touch nothing. One pass finds the rest: those that the next span
-- starts inside of. They either contain it or overlap it in part.
-- An empty OVER reads rows as they were sorted, in half the time that a partitioned one takes.
CREATE TABLE overlapped AS
WITH in_order AS (
    SELECT span_id, lane_id, track_id, order_ps, start_ps, end_ps, can_contain
    FROM spans
    WHERE track_id IS NOT NULL
    ORDER BY track_id, order_ps, start_ps - end_ps, span_id
),

neighbours AS (
    SELECT
        *,
        lead(track_id) OVER () AS next_track_id,
        lead(start_ps) OVER () AS next_start_ps,
        lead(end_ps) OVER () AS next_end_ps
    FROM in_order
)

SELECT
    span_id,
    lane_id,
    track_id,
    order_ps,
    start_ps,
    end_ps,
    -- A loop on the CPU may see an unrelated thunk start first.
    can_contain AND ((next_start_ps >= start_ps AND next_end_ps <= end_ps) OR track_id > 2147483647)
        AS is_container
FROM neighbours
WHERE next_track_id = track_id AND next_start_ps < end_ps;

INSERT INTO tangled_lanes
SELECT lane_id FROM overlapped WHERE NOT is_container
UNION
SELECT lane_id FROM spans GROUP BY lane_id HAVING min(track_id) <> max(track_id);
