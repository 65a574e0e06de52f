-- One row per kernel or copy, with the host call that launched it and, if that call was made inside
-- an "XLA GPU module" event, that event.
--
-- reads: _events, graphs.kernel_ops, raw.events, xplane.devices, xplane.kind_ops, xplane.kinds,
--   xplane.lines
-- when: FROM xplane.devices WHERE platform = 'gpu'
CREATE TABLE gpu.events AS
WITH calls AS (
    SELECT
        l.host_id,
        e.correlation_id,
        arg_min(e.line_id, e.start_ps) AS line_id,
        min(e.start_ps) AS start_ps
    FROM _events AS e
    INNER JOIN xplane.lines AS l USING (line_id)
    WHERE l.platform = 'host' AND e.correlation_id IS NOT NULL
    GROUP BY ALL
),

modules AS (
    SELECT e.event_id, e.line_id, e.kind_id, e.start_ps, e.start_ps + e.duration_ps AS end_ps
    FROM raw.events AS e
    WHERE e.kind_id IN (
            SELECT k.kind_id FROM xplane.kinds AS k
            WHERE k.platform = 'host' AND ends_with(k.name, ':XLA GPU module')
        )
),

calls_in_modules AS (
    SELECT
        c.*,
        if(c.start_ps <= m.end_ps, m.event_id, NULL) AS module_id,
        if(c.start_ps <= m.end_ps, m.kind_id, NULL) AS module_kind_id
    FROM calls AS c
    ASOF LEFT JOIN modules AS m ON c.line_id = m.line_id AND c.start_ps >= m.start_ps
)

SELECT
    e.event_id,
    e.line_id,
    e.kind_id,
    k.op_index,
    k.device_id,
    k.op_id,
    k.program_id,
    e.start_ps,
    e.duration_ps,
    e.occurrences,  -- only for an aggregate, which has no start
    if(k.in_graph, e.correlation_id, NULL) AS replay,
    k.program IS NULL AND c.module_id IS NULL AND k.activity = 'copy' AS is_stray_copy,
    c.line_id AS origin_line_id,
    c.start_ps AS origin_ps,
    c.module_id,
    c.module_kind_id,
    c.module_id IS NULL AND k.program IS NOT NULL AND e.occurrences IS NULL AS needs_splitting
FROM raw.events AS e
INNER JOIN xplane.lines AS l USING (line_id)
LEFT JOIN graphs.kernel_ops AS g USING (event_id)
INNER JOIN xplane.kind_ops AS k ON e.kind_id = k.kind_id AND coalesce(g.op_index, 0) = k.op_index
LEFT JOIN calls_in_modules AS c USING (host_id, correlation_id)
WHERE l.platform = 'gpu';
