-- One row per node, with its instruction's slot in the schedule if that can be told, and the slots
-- of the placed nodes before and after it. Between two placed nodes, the others are paired in order
-- with the instructions of their class, or of any class, if the counts agree. This is done four
-- times, as each round's pairs narrow the gaps of the next.
--
-- reads: graphs.nodes, graphs.schedule
CREATE TABLE graphs.placed_nodes AS
WITH RECURSIVE steps AS MATERIALIZED (
    FROM graphs.schedule WHERE NOT is_outside_graph
),

rounds AS (
    SELECT *, 0 AS round, 0::BIGINT AS after_slot, end_slot AS before_slot FROM graphs.nodes
    UNION ALL
    (
        -- Collectives run alongside the rest, and branches in any order, so neither is an anchor.
        WITH anchored AS (
            SELECT
                r.*,
                if(r.is_in_order AND r.class <> 'collective' AND NOT s.in_branch, slot, NULL)
                    AS anchor
            FROM rounds AS r
            LEFT JOIN steps AS s USING (module_id, slot)
            WHERE r.round < 4
        ),

        surrounded AS (
            SELECT
                *,
                count(anchor) OVER earlier AS anchors,
                coalesce(last_value(anchor IGNORE NULLS) OVER earlier, 0) AS low,
                coalesce(last_value(anchor IGNORE NULLS) OVER later, end_slot) AS high
            FROM anchored
            WINDOW
                earlier AS (PARTITION BY program_key ORDER BY place ASC),
                later AS (PARTITION BY program_key ORDER BY place DESC)
        ),

        -- The anchors go backwards where a loop inside a graph starts again.
        bounded AS MATERIALIZED (
            SELECT
                * EXCLUDE (after_slot, before_slot),
                class = 'collective' OR high <= low AS is_unbounded,
                if(is_unbounded, 0, low) AS after_slot,
                if(is_unbounded, end_slot, high) AS before_slot
            FROM surrounded
        ),

        unplaced AS MATERIALIZED (
            SELECT
                *,
                hash(program_key, if(is_unbounded, -1, anchors), level) AS gap,
                row_number() OVER (PARTITION BY gap ORDER BY place) - 1 AS nth_in_gap
            FROM (SELECT *, unnest([class, 'any']) AS level FROM bounded WHERE slot IS NULL)
            WHERE class NOT IN ('before', 'after') AND (NOT is_unbounded OR level = 'collective')
        ),

        gaps AS (
            SELECT
                gap,
                level,
                module_id,
                count(*) AS unplaced,
                bool_and(may_repeat) AND level <> 'any' AS may_repeat,
                unnest(range(min(after_slot) + 1, min(before_slot))) AS slot
            FROM unplaced
            GROUP BY gap, level, module_id
            HAVING bool_and(is_in_order)
        ),

        candidates AS (
            SELECT
                g.gap,
                s.*,
                row_number() OVER (in_gap ORDER BY slot) - 1 AS nth_in_gap,
                count(*) OVER in_gap AS candidates,
                min(s.computation_id) OVER in_gap = max(s.computation_id) OVER in_gap
                    AS are_together
            FROM gaps AS g
            INNER JOIN steps AS s USING (module_id, slot)
            WHERE s.class = g.level OR (g.level = 'any' AND s.class <> 'collective')
            WINDOW in_gap AS (PARTITION BY g.gap)
            QUALIFY
                (
                    g.unplaced = candidates
                    OR (g.may_repeat AND are_together AND g.unplaced % candidates = 0)
                )
                AND (are_together OR NOT bool_or(s.in_branch) OVER in_gap)
        ),

        pairs AS (
            SELECT n.program_key, n.place, n.level, o.slot
            FROM unplaced AS n
            INNER JOIN (SELECT DISTINCT gap, candidates FROM candidates) AS sizes USING (gap)
            INNER JOIN candidates AS o
                ON n.gap = o.gap AND n.nth_in_gap % sizes.candidates = o.nth_in_gap
            QUALIFY bool_and(may_launch(o, n)) OVER (PARTITION BY n.gap)
        )

        SELECT
            b.* EXCLUDE (anchor, anchors, low, high, is_unbounded)
            REPLACE (coalesce(b.slot, p.slot) AS slot, b.round + 1 AS round)
        FROM bounded AS b
        LEFT JOIN (
            SELECT program_key, place, arg_max(slot, level = 'any') AS slot FROM pairs GROUP BY ALL
        ) AS p USING (program_key, place)
    )
)

SELECT * EXCLUDE (round) FROM rounds WHERE round = 4;
