-- One row per kernel or copy in a graph. It is the `nth` of `same_name_count` kernels of its name
-- in a replay, whose kernels share a correlation id. A node id is the same in every replay, so it
-- gives the order even if kernels overlap or were dropped. Its upper half is the graph's id.
--
-- reads: _event_stats, _stat_names, graphs.kinds, raw.events
-- when: FROM graphs.kinds WHERE module_id IS NOT NULL
CREATE TABLE graphs.kernels AS
WITH node_ids AS (
    SELECT s.event_id, s.int_value AS node_id
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name = 'cuda_graph_node_id'
),

found AS (
    SELECT
        event_id,
        kind_id,
        e.line_id,
        k.buffer_key,
        hash(k.buffer_key, k.kernel, k.hlo_op) AS kernel_key,
        k.hlo_op IS NOT NULL AS is_named,
        e.correlation_id AS replay,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps,
        e.occurrences IS NOT NULL AS is_aggregate,
        n.node_id,
        row_number() OVER (PARTITION BY k.buffer_key, replay, n.node_id ORDER BY e.start_ps) > 1
            AS is_repeat
    FROM raw.events AS e
    INNER JOIN (FROM graphs.kinds WHERE module_id IS NOT NULL) AS k USING (kind_id)
    LEFT JOIN node_ids AS n USING (event_id)
),

-- Nodes are numbered as XLA records them, in the order of its schedule. Ids that go backwards on a
-- stream were given in some other way.
numbered AS (
    SELECT
        buffer_key,
        count(node_id) = count(*) AND bool_and(coalesce(before < node_id, TRUE)) AS is_numbered
    FROM (
        SELECT
            buffer_key,
            node_id,
            lag(node_id) OVER (PARTITION BY buffer_key, replay, line_id ORDER BY start_ps) AS before
        FROM found
        WHERE NOT is_repeat OR node_id IS NULL
    )
    GROUP BY buffer_key
),

ranked AS (
    SELECT
        * EXCLUDE (node_id, is_repeat, is_numbered),
        if(is_numbered, node_id, NULL) AS node,
        node IS NOT NULL AND found.is_repeat AS is_repeat,
        coalesce(node >> 32, replay) AS round,
        dense_rank() OVER (
            PARTITION BY kernel_key, round
            ORDER BY coalesce(node, start_ps), if(node IS NULL, event_id, 0)
        ) AS nth
    FROM found
    INNER JOIN numbered USING (buffer_key)
)

SELECT * EXCLUDE (round), max(nth) OVER (PARTITION BY kernel_key, round) AS same_name_count
FROM ranked;
