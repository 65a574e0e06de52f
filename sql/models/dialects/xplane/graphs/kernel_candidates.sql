-- One row per kernel of a graph and its `nth` among the kernels of that name, with the instructions
-- that may have launched it. `nth` 0 has them all, for replays in which kernels are missing.
--
-- reads: graphs.node_candidates, graphs.schedule
CREATE TABLE graphs.kernel_candidates AS
WITH occurrences AS MATERIALIZED (
    SELECT *, hash(module_id, slots) AS slots_key
    FROM (
        FROM graphs.node_candidates
        UNION ALL
        SELECT
            module_id,
            kernel_key,
            0,
            same_name_count,
            list_sort(list_distinct(flatten(list(DISTINCT slots))))
        FROM graphs.node_candidates
        GROUP BY module_id, kernel_key, same_name_count
    )
),

named AS (
    SELECT
        c.slots_key,
        if(count(*) = 1, min(s.name), NULL) AS hlo_op,
        list(s.op_name ORDER BY slot) AS op_names
    FROM (
        SELECT slots_key, module_id, unnest(slots) AS slot
        FROM (SELECT DISTINCT slots_key, module_id, slots FROM occurrences)
    ) AS c
    INNER JOIN graphs.schedule AS s USING (module_id, slot)
    GROUP BY c.slots_key
)

SELECT
    t.kernel_key,
    t.nth,
    t.same_name_count,
    dense_rank() OVER (PARTITION BY t.kernel_key ORDER BY slots_key)::INTEGER AS op_index,
    n.hlo_op,
    list_sort(list_distinct(n.op_names)) AS op_names
FROM occurrences AS t
INNER JOIN named AS n USING (slots_key);
