-- One row per thread, family of events, and moment at which the innermost event of that family
-- changes. Families are kept apart because a Python frame may straddle an annotation. Where an
-- event begins, parent_id is the one that it is inside of.
--
-- reads: torch.events, torch.kinds, torch.turn_takers
CREATE TABLE torch.stretches AS
WITH families AS (
    SELECT
        kind_id,
        unnest(CASE
            WHEN is_backward THEN ['operator', 'backward']
            WHEN role IN ('operator', 'collective') THEN [role]
            WHEN role IN ('module', 'annotation') THEN ['scope']
            WHEN user_source IS NOT NULL THEN ['source']
        END)::ENUM('operator', 'backward', 'collective', 'scope', 'source') AS family
    FROM torch.kinds
),

edges AS (
    SELECT
        f.family,
        coalesce(t.main_line_id, e.line_id) AS line_id,
        if(side.opens, e.start_ps, e.end_ps) AS at_ps,
        if(side.opens, e.event_id, NULL) AS opened_id,
        row_number() OVER in_time AS place,
        sum(if(side.opens, 1, -1)) OVER in_time AS depth
    FROM torch.events AS e
    INNER JOIN families AS f USING (kind_id)
    LEFT JOIN torch.turn_takers AS t ON e.line_id = t.line_id
    CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (opens)
    WHERE e.end_ps > e.start_ps
    WINDOW in_time AS (
        PARTITION BY f.family, coalesce(t.main_line_id, e.line_id)
        ORDER BY
            if(side.opens, e.start_ps, e.end_ps) ASC, side.opens ASC, e.end_ps DESC, e.event_id ASC
        ROWS UNBOUNDED PRECEDING
    )
),

innermost AS (
    SELECT
        *,
        last_value(opened_id IGNORE NULLS) OVER (
            PARTITION BY family, line_id, depth ORDER BY place ROWS UNBOUNDED PRECEDING
        ) AS event_id
    FROM edges
)

SELECT
    family,
    line_id,
    at_ps,
    event_id,
    opened_id IS NOT NULL AS opens,
    if(opens, lag(event_id) OVER in_order, NULL) AS parent_id,
    coalesce(lead(at_ps) OVER in_order > at_ps, TRUE) AS lasts
FROM innermost
WINDOW in_order AS (PARTITION BY family, line_id ORDER BY place);
