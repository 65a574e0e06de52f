-- when: containers

-- A span's parent is the nearest earlier span that contains it. For containers this is found
-- level by level: one is at the top of its group if it outlasts all before it, and the others
-- regroup under the latest such one.
CREATE TABLE containers AS
WITH RECURSIVE numbered AS (
    SELECT *, row_number() OVER (ORDER BY track_id, order_ps, start_ps - end_ps, span_id) AS place
    FROM overlapped
    WHERE is_container
),

levels AS (
    SELECT track_id, place, end_ps, 0::BIGINT AS parent_place, FALSE AS is_settled
    FROM numbered
    UNION ALL
    SELECT
        track_id,
        place,
        end_ps,
        if(is_top, parent_place, max(if(is_top, place, NULL)) OVER earlier) AS new_parent_place,
        is_top
    FROM (
        SELECT *, coalesce(end_ps > max(end_ps) OVER earlier_in_group, TRUE) AS is_top
        FROM levels
        WHERE NOT is_settled
        WINDOW earlier_in_group AS (
            PARTITION BY track_id, parent_place ORDER BY place
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    )
    WINDOW earlier AS (PARTITION BY track_id, parent_place ORDER BY place ROWS UNBOUNDED PRECEDING)
)

SELECT n.*, l.parent_place
FROM numbered AS n
INNER JOIN levels AS l USING (place)
WHERE l.is_settled;

-- Any span's parent is then the latest container before it, or one of that one's ancestors.
CREATE TABLE candidates AS
WITH RECURSIVE in_order AS (
    SELECT
        s.lane_id,
        s.start_ps,
        s.end_ps,
        max(c.place) OVER (
            PARTITION BY s.track_id ORDER BY s.order_ps, s.start_ps - s.end_ps, s.span_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS place
    FROM spans AS s
    LEFT JOIN containers AS c USING (span_id)
    WHERE s.track_id IN (SELECT t.track_id FROM containers AS t)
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
    INNER JOIN containers AS c USING (place)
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
    INNER JOIN containers AS c ON s.parent_place = c.place
    WHERE NOT s.is_inside
)

SELECT parent_id, lane_id, start_ps, end_ps, is_inside
FROM climb
WHERE is_inside OR overlaps_parent;

INSERT INTO children SELECT parent_id, lane_id, start_ps, end_ps FROM candidates WHERE is_inside;

INSERT INTO tangled_lanes SELECT DISTINCT lane_id FROM candidates WHERE NOT is_inside;

DROP TABLE candidates;
