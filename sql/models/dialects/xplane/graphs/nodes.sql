-- One row per kernel of each graph's fullest replay, which stands for all replays. A program's
-- graphs are in the order in which they first ran, so its nodes are in the order of its schedule.
--
-- reads: graphs.kernels, graphs.kinds, graphs.schedule
CREATE TABLE graphs.nodes AS
WITH replays AS (
    SELECT
        buffer_key,
        replay,
        min(min(start_ps)) OVER (PARTITION BY buffer_key) AS first_ps
    FROM graphs.kernels
    GROUP BY buffer_key, replay
    QUALIFY row_number() OVER (PARTITION BY buffer_key ORDER BY count(*) DESC, replay ASC) = 1
),

classed AS (
    SELECT
        e.*,
        k.module_id,
        k.program_key,
        k.kernel,
        r.first_ps,
        s.slot IS NOT NULL AS is_compiled,
        coalesce(s.class, kernel_class(class_of_kernel(k.kernel), k.kernel)) AS class,
        s.slot AS named_slot,
        stated.slot AS stated_slot,
        s.in_loop OR e.replay IS NULL AS may_repeat
    FROM graphs.kernels AS e
    INNER JOIN replays AS r
        ON e.buffer_key = r.buffer_key AND e.replay IS NOT DISTINCT FROM r.replay
    INNER JOIN graphs.kinds AS k USING (kind_id)
    LEFT JOIN graphs.schedule AS s ON k.module_id = s.module_id AND k.kernel = s.kernel
    LEFT JOIN graphs.schedule AS stated ON k.module_id = stated.module_id AND k.hlo_op = stated.name
    WHERE NOT e.is_repeat
    QUALIFY row_number() OVER (PARTITION BY e.event_id ORDER BY s.slot) = 1
),

-- Parallel branches of a graph start in any order, so without node ids the order is unknown.
unordered AS (
    SELECT DISTINCT buffer_key
    FROM classed
    WHERE class <> 'collective' AND node IS NULL
    WINDOW in_time AS (PARTITION BY buffer_key ORDER BY start_ps, event_id)
    QUALIFY is_aggregate
        OR (lead(start_ps) OVER in_time < end_ps AND lead(line_id) OVER in_time <> line_id)
),

modules AS (
    SELECT module_id, bool_and(is_scheduled) AS is_scheduled, max(slot) + 1 AS end_slot
    FROM graphs.schedule
    GROUP BY module_id
),

classes AS (
    SELECT module_id, class, count(*) FILTER (kernel IS NULL) AS unnamed_fusions
    FROM graphs.schedule
    WHERE NOT is_outside_graph
    GROUP BY ALL
)

SELECT
    n.program_key,
    module_id,
    n.kernel_key,
    n.nth,
    n.same_name_count,
    n.kernel,
    class,
    n.is_compiled,
    n.may_repeat,
    m.end_slot,
    m.is_scheduled AND n.buffer_key NOT IN (FROM unordered) AS is_in_order,
    row_number() OVER (
        PARTITION BY n.program_key ORDER BY n.first_ps, n.node, n.start_ps, n.event_id
    ) AS place,
    -- The kernel runs more often than the fusions with its fingerprint can explain.
    n.is_compiled AND NOT n.may_repeat
    AND count(*) OVER (PARTITION BY n.program_key, n.kernel) > c.unnamed_fusions + 1 AS is_overused,
    coalesce(n.stated_slot, if(c.unnamed_fusions = 0 AND NOT is_overused, n.named_slot, NULL))
        AS slot
FROM classed AS n
INNER JOIN modules AS m USING (module_id)
LEFT JOIN classes AS c USING (module_id, class);
