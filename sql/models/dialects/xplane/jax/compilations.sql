-- One row per compilation, with the function whose call caused it.
--
-- reads: contract.spans, jax.kinds, xplane.kind_ops, xplane.threads
-- when: FROM jax.kinds WHERE op_type = 'compile'
INSERT INTO contract.compilations BY NAME
WITH host_ops AS (
    SELECT DISTINCT op_id, op_name, op_type
    FROM xplane.kind_ops
    WHERE op_type = 'dispatch' OR (op_type = 'compile' AND starts_with(op_name, 'backend_compile'))
),

marked AS (
    SELECT s.span_id, s.lane_id, s.start_ps, s.end_ps, o.op_name, o.op_type
    FROM contract.spans AS s
    INNER JOIN host_ops AS o USING (op_id)
),

compiles AS (
    FROM marked
    WHERE op_type = 'compile'
    QUALIFY coalesce(
            lag(end_ps) OVER (PARTITION BY lane_id ORDER BY start_ps, span_id) < end_ps, TRUE
        )
),

callers AS (
    SELECT c.span_id, regexp_extract(arg_max(d.op_name, d.start_ps), '\((.*)\)', 1) AS function_name
    FROM compiles AS c
    INNER JOIN marked AS d
        ON c.lane_id = d.lane_id AND c.start_ps >= d.start_ps AND c.end_ps <= d.end_ps
    WHERE d.op_type = 'dispatch'
    GROUP BY c.span_id
),

-- A function that had been called, and had returned, before it was compiled.
first_returns AS (
    SELECT
        l.host_id,
        regexp_extract(m.op_name, '\((.*)\)', 1) AS function_name,
        min(m.end_ps) AS end_ps
    FROM marked AS m
    INNER JOIN xplane.threads AS l USING (lane_id)
    WHERE m.op_type = 'dispatch'
    GROUP BY ALL
)

SELECT
    l.host_id,
    callers.function_name,
    c.start_ps,
    c.end_ps - c.start_ps AS duration_ps,
    'jit_' || callers.function_name AS program,
    coalesce(r.end_ps < c.start_ps, FALSE) AS is_recompile,
    -- JAX compiles its own eager helpers for each new shape.
    callers.function_name IN (
        'broadcast_in_dim', 'convert_element_type', 'iota', 'reshape', 'squeeze', 'concatenate',
        'slice', 'dynamic_slice', 'transpose', '_normal', '_uniform', '_threefry_split'
    ) AS is_routine
FROM compiles AS c
INNER JOIN xplane.threads AS l USING (lane_id)
LEFT JOIN callers USING (span_id)
LEFT JOIN first_returns AS r USING (host_id, function_name);
