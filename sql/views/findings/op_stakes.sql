-- One row per run and device op in its steps, with its time and executions in the terms of _paces.
-- The greatest `example` among several ops is the one to name.
--
-- reads: _paces, _rooflines
CREATE VIEW _op_stakes AS
WITH ops AS (
    SELECT
        o.run_id, o.hlo_op, o.opcode, o.category, o.op_class, o.layer_key, o.dtype, o.dtype_bits,
        o.work_shape, o.work_flops, o.work_bytes, o.payload_bytes, o.direction, o.async_part,
        o.collective, o.wait_share,
        -- No one line made a fusion of several layers, unless that is its product's.
        CASE
            WHEN o.fused_layer IS NULL OR o.op_class IN ('matmul', 'convolution', 'attention')
                THEN o.user_source
        END AS user_source,
        CASE
            WHEN o.op_name = '' OR o.display_name = o.collective THEN coalesce(o.hlo_op, o.op_name)
            ELSE coalesce(o.display_name, o.op_name)
        END AS op_name,
        o.least_ps * o.executions / nullif(o.self_ps, 0) AS roofline,
        CASE p.step_basis WHEN 'capture' THEN o.wall_ps / p.devices ELSE o.per_step_ps END / 1e6
            AS time_us,
        CASE p.step_basis WHEN 'capture' THEN o.executions / p.devices ELSE o.per_step_calls END
            AS calls
    FROM _rooflines('capture', NULL, NULL) AS o
    INNER JOIN _paces AS p ON o.run_id = p.run_id
)

SELECT
    *,
    {
        'time_us': time_us, 'op_name': op_name, 'user_source': user_source, 'shape': work_shape
    } AS example
FROM ops
WHERE time_us > 0;
