-- One row per kernel of a graph and its turn among its namesakes, with the instructions that it may
-- stand for. In a replay with kernels missing the turn says nothing, and counts as 0.
--
-- reads: graphs.options, graphs.schedule
CREATE TABLE graphs.choices AS
WITH turns AS MATERIALIZED (
    SELECT *, hash(module_id, slots) AS choice
    FROM (
        FROM graphs.options
        UNION ALL
        SELECT
            module_id,
            kernel_key,
            0,
            namesakes,
            list_sort(list_distinct(flatten(list(DISTINCT slots))))
        FROM graphs.options
        GROUP BY module_id, kernel_key, namesakes
    )
),

named AS (
    SELECT
        c.choice,
        if(count(*) = 1, min(s.name), NULL) AS hlo_op,
        list(s.op_name ORDER BY slot) AS op_names
    FROM (
        SELECT choice, module_id, unnest(slots) AS slot
        FROM (SELECT DISTINCT choice, module_id, slots FROM turns)
    ) AS c
    INNER JOIN graphs.schedule AS s USING (module_id, slot)
    GROUP BY c.choice
)

SELECT
    t.kernel_key,
    t.nth,
    t.namesakes,
    dense_rank() OVER (PARTITION BY t.kernel_key ORDER BY choice)::INTEGER AS copy,
    n.hlo_op,
    list_sort(list_distinct(n.op_names)) AS op_names
FROM turns AS t
INNER JOIN named AS n USING (choice);
