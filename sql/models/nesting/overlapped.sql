-- One row per span that the next on its track starts inside of: it contains that one, or overlaps
-- it in part. Most spans are leaves that touch nothing.
-- An empty OVER reads rows as they were sorted, in half the time that a partitioned one takes.
--
-- reads: contract.lanes, contract.spans
CREATE TABLE nesting.overlapped AS
WITH in_order AS (
    SELECT span_id, lane_id, track_id, order_ps, start_ps, end_ps, can_contain
    FROM contract.spans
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
    -- Where ops run side by side, an unrelated one may start before the first child.
    can_contain AND (
        (next_start_ps >= start_ps AND next_end_ps <= end_ps)
        OR lane_id IN (SELECT l.lane_id FROM contract.lanes AS l WHERE l.is_concurrent)
    ) AS is_container
FROM neighbours
WHERE next_track_id = track_id AND next_start_ps < end_ps;
