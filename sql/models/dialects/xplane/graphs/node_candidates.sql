-- One row per node, with the slots of the instructions that may have launched it: those that fit
-- between the placed nodes around it. A library call may launch several kernels, so it also fits
-- if it is one of those two.
--
-- reads: graphs.placed_nodes, graphs.schedule
CREATE TABLE graphs.node_candidates AS
WITH nodes AS (
    SELECT
        *,
        hash(module_id, after_slot, before_slot, class, if(is_compiled, kernel, '')) AS search_key
    FROM graphs.placed_nodes
),

searches AS (
    SELECT
        *,
        unnest(range(
            after_slot + (is_compiled OR class = 'before')::INTEGER,
            before_slot + (NOT is_compiled AND class <> 'after')::INTEGER
        )) AS candidate
    FROM (SELECT DISTINCT ON (search_key) * FROM nodes WHERE slot IS NULL)
),

matches AS (
    SELECT q.search_key, list(s.slot ORDER BY s.slot) AS slots
    FROM searches AS q
    INNER JOIN graphs.schedule AS s ON q.module_id = s.module_id AND q.candidate = s.slot
    WHERE NOT s.is_outside_graph AND may_launch(s, q)
    GROUP BY q.search_key
)

SELECT
    n.module_id,
    n.kernel_key,
    n.nth,
    n.same_name_count,
    if(n.slot IS NULL, coalesce(a.slots, []), [n.slot]) AS slots
FROM nodes AS n
LEFT JOIN matches AS a USING (search_key);
