-- Most spans are leaves that touch nothing. One pass finds the rest: those that the next span
-- starts inside of. They either contain it or overlap it in part.
CREATE TABLE overlapped AS
WITH neighbours AS (
    SELECT
        *,
        lead(start_ps) OVER in_order AS next_start_ps,
        lead(end_ps) OVER in_order AS next_end_ps
    FROM spans
    WHERE track_id IS NOT NULL
    WINDOW in_order AS (PARTITION BY track_id ORDER BY order_ps, start_ps - end_ps, span_id)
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
WHERE next_start_ps < end_ps;

INSERT INTO tangled_lanes
SELECT lane_id FROM overlapped WHERE NOT is_container
UNION
SELECT lane_id FROM spans GROUP BY lane_id HAVING min(track_id) <> max(track_id);
