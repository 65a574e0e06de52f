-- One row per run and device op, with its time and calls per step and device (see _time_per_step).
-- max(example) over several ops gives the longest, which a finding then names.
--
-- reads: _rooflines, _time_per_step
CREATE VIEW _op_time_at_stake AS
WITH ops AS (
    SELECT
        o.run_id, o.hlo_op, o.opcode, o.category, o.op_class, o.layer_key, o.dtype, o.dtype_bits,
        o.work_shape, o.work_flops, o.work_bytes, o.payload_bytes, o.direction, o.async_part,
        o.collective, o.wait_share,
        -- A fusion of several layers has no one source line, unless it is built around a matmul.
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
    INNER JOIN _time_per_step AS p ON o.run_id = p.run_id
)

SELECT
    *,
    {
        'time_us': time_us, 'op_name': op_name, 'user_source': user_source, 'shape': work_shape
    } AS example
FROM ops
WHERE time_us > 0;
