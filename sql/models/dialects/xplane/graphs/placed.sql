-- One row per node, with its instruction's slot if that can be told, and the slots of the placed
-- nodes around it. Between two of those, nodes are paired in order with the instructions of their
-- class, or of all classes, if there are as many of each. Each round's pairs narrow the next.
--
-- reads: graphs.nodes, graphs.schedule
CREATE TABLE graphs.placed AS
WITH RECURSIVE steps AS MATERIALIZED (
    FROM graphs.schedule WHERE NOT only_lends
),

rounds AS (
    SELECT *, 0 AS round, 0::BIGINT AS after_slot, end_slot AS before_slot FROM graphs.nodes
    UNION ALL
    (
        -- Collectives run beside the rest, and branches in any order, so neither marks a place.
        WITH marked AS (
            SELECT
                r.*,
                if(r.is_in_order AND r.class <> 'collective' AND NOT s.in_branch, slot, NULL)
                    AS mark
            FROM rounds AS r
            LEFT JOIN steps AS s USING (module_id, slot)
            WHERE r.round < 4
        ),

        surrounded AS (
            SELECT
                *,
                count(mark) OVER earlier AS marks,
                coalesce(last_value(mark IGNORE NULLS) OVER earlier, 0) AS low,
                coalesce(last_value(mark IGNORE NULLS) OVER later, end_slot) AS high
            FROM marked
            WINDOW
                earlier AS (PARTITION BY program_key ORDER BY place ASC),
                later AS (PARTITION BY program_key ORDER BY place DESC)
        ),

        -- The marks go backwards where a loop inside a graph starts again.
        bounded AS MATERIALIZED (
            SELECT
                * EXCLUDE (after_slot, before_slot),
                class = 'collective' OR high <= low AS is_loose,
                if(is_loose, 0, low) AS after_slot,
                if(is_loose, end_slot, high) AS before_slot
            FROM surrounded
        ),

        seekers AS MATERIALIZED (
            SELECT
                *,
                hash(program_key, if(is_loose, -1, marks), level) AS gap,
                row_number() OVER (PARTITION BY gap ORDER BY place) - 1 AS turn
            FROM (SELECT *, unnest([class, 'any']) AS level FROM bounded WHERE slot IS NULL)
            WHERE class NOT IN ('before', 'after') AND (NOT is_loose OR level = 'collective')
        ),

        gaps AS (
            SELECT
                gap,
                level,
                module_id,
                count(*) AS seekers,
                bool_and(may_repeat) AND level <> 'any' AS may_repeat,
                unnest(range(min(after_slot) + 1, min(before_slot))) AS slot
            FROM seekers
            GROUP BY gap, level, module_id
            HAVING bool_and(is_in_order)
        ),

        offers AS (
            SELECT
                g.gap,
                s.*,
                row_number() OVER (in_gap ORDER BY slot) - 1 AS turn,
                count(*) OVER in_gap AS offers,
                min(s.computation_id) OVER in_gap = max(s.computation_id) OVER in_gap
                    AS are_together
            FROM gaps AS g
            INNER JOIN steps AS s USING (module_id, slot)
            WHERE s.class = g.level OR (g.level = 'any' AND s.class <> 'collective')
            WINDOW in_gap AS (PARTITION BY g.gap)
            QUALIFY
                (g.seekers = offers OR (g.may_repeat AND are_together AND g.seekers % offers = 0))
                AND (are_together OR NOT bool_or(s.in_branch) OVER in_gap)
        ),

        pairs AS (
            SELECT n.program_key, n.place, n.level, o.slot
            FROM seekers AS n
            INNER JOIN (SELECT DISTINCT gap, offers FROM offers) AS sizes USING (gap)
            INNER JOIN offers AS o ON n.gap = o.gap AND n.turn % sizes.offers = o.turn
            QUALIFY bool_and(may_launch(o, n)) OVER (PARTITION BY n.gap)
        )

        SELECT
            b.* EXCLUDE (mark, marks, low, high, is_loose)
            REPLACE (coalesce(b.slot, p.slot) AS slot, b.round + 1 AS round)
        FROM bounded AS b
        LEFT JOIN (
            SELECT program_key, place, arg_max(slot, level = 'any') AS slot FROM pairs GROUP BY ALL
        ) AS p USING (program_key, place)
    )
)

SELECT * EXCLUDE (round) FROM rounds WHERE round = 4;
