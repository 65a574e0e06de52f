-- One row per span and container that it is inside of, or overlaps. A span's parent is the latest
-- container before it, or one of that one's ancestors.
--
-- reads: contract.spans, nesting.containers
CREATE TABLE nesting.candidates AS
WITH RECURSIVE in_order AS (
    SELECT
        s.lane_id,
        s.start_ps,
        s.end_ps,
        max(c.place) OVER (
            PARTITION BY s.track_id ORDER BY s.order_ps, s.start_ps - s.end_ps, s.span_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS place
    FROM contract.spans AS s
    LEFT JOIN nesting.containers AS c USING (span_id)
    WHERE s.track_id IN (SELECT t.track_id FROM nesting.containers AS t)
),

climb AS (
    SELECT
        s.lane_id,
        s.start_ps,
        s.end_ps,
        c.span_id AS parent_id,
        c.parent_place,
        s.start_ps >= c.start_ps AND s.end_ps <= c.end_ps AS is_inside,
        s.start_ps < c.end_ps AS overlaps_parent
    FROM in_order AS s
    INNER JOIN nesting.containers AS c USING (place)
    UNION ALL
    SELECT
        s.lane_id,
        s.start_ps,
        s.end_ps,
        c.span_id AS parent_id,
        c.parent_place,
        s.start_ps >= c.start_ps AND s.end_ps <= c.end_ps AS is_inside,
        s.start_ps < c.end_ps AS overlaps_parent
    FROM climb AS s
    INNER JOIN nesting.containers AS c ON s.parent_place = c.place
    WHERE NOT s.is_inside
)

SELECT parent_id, lane_id, start_ps, end_ps, is_inside
FROM climb
WHERE is_inside OR overlaps_parent;
