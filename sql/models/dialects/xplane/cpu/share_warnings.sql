-- One row per op of a program whose inferred executions overlap, so that a thunk may be in either.
--
-- reads: cpu.inferred_executions, xplane.devices, xplane.kind_ops, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'cpu' AND stats['device_ordinal'] IS NULL
INSERT INTO contract.share_warnings BY NAME
WITH overlapping AS (
    SELECT host_id, program_key
    FROM cpu.inferred_executions
    QUALIFY start_ps < lag(end_ps) OVER (PARTITION BY host_id, program_key ORDER BY execution_id)
)

SELECT DISTINCT
    o.op_id,
    'mixed_executions' AS code,
    0 AS least_pct,
    'is in executions that ran side by side, as on several CPU devices. JAX tells these apart '
    || 'from 0.7.2 on. Here all are on CPU:0, and steps and the self times of loops are unreliable.'
        AS message
FROM xplane.kind_ops AS o
INNER JOIN xplane.devices AS d USING (device_id)
SEMI JOIN overlapping AS x
    ON d.host_id = x.host_id AND x.program_key = hash(o.program, o.program_id);
