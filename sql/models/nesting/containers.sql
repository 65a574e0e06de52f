-- One row per span that contains others, with its parent: the nearest earlier span that contains
-- it. This is found level by level. One is at the top of its group if it outlasts all before it,
-- and the others regroup under the latest such one.
--
-- reads: nesting.overlapped
-- when: FROM nesting.overlapped WHERE is_container
CREATE TABLE nesting.containers AS
WITH RECURSIVE numbered AS (
    SELECT *, row_number() OVER (ORDER BY track_id, order_ps, start_ps - end_ps, span_id) AS place
    FROM nesting.overlapped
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
