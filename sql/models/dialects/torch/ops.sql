-- One row per op. Its layer_key leaves out the library, such as cuDNN, so that it matches across
-- devices.
--
-- reads: _planes, torch.host_events, torch.kernel_uses, torch.kinds, torch.operands, torch.scopes
INSERT INTO contract.ops BY NAME
WITH typeless AS (
    SELECT DISTINCT run_id FROM _planes WHERE stats['profiler'] <> 'kineto'
),

grouped AS (
    SELECT
        op_id, run_id, scope, layer, phase, op_type, user_source, collective, direction, group_size,
        operand_shapes, message_shape, bare_call, is_wrapper, is_earlier, op_class, training_phase,
        min(work) AS work,
        coalesce(unit_of_kernel(arg_max(kernel_name, (total_ps, kernel_name))), 'unknown')
            AS f32_unit,
        bool_and(is_copy) AS is_copy,
        sum(copied_bytes) / sum(spans) AS copied_bytes
    FROM torch.kernel_uses
    GROUP BY ALL
),

on_devices AS (
    SELECT
        * EXCLUDE (work, message_shape, bare_call, is_wrapper, is_copy, copied_bytes),
        'device' AS side,
        if(bare_call IS NULL OR collective IS NOT NULL, 'op', 'unattributed') AS kind,
        if(collective IS NULL, if(is_copy, 'copy', 'compute'), 'communication') AS activity,
        coalesce(message_shape, work['shape']) AS shape,
        -- Autocast changes the type between a wrapper and the operator inside it.
        if(is_wrapper, NULL, coalesce(dtype_of(message_shape), work['dtype'])) AS dtype,
        bits_of(dtype) AS dtype_bits,
        coalesce(message_shape, work['work_shape']) AS work_shape,
        coalesce(message_shape, work['size_key']) AS size_key,
        CASE
            WHEN is_wrapper OR op_class IN ('communication', 'transfer', 'data_movement') THEN 0
            ELSE work['flops']
        END AS work_flops,
        if(is_wrapper, 0, coalesce(work['bytes'], if(is_copy, copied_bytes, NULL))) AS work_bytes,
        work_bytes AS memory_bytes,
        if(direction IS NULL, bytes_of(message_shape), copied_bytes) AS payload_bytes,
        work_flops AS flops,
        work_flops AS model_flops,
        work_bytes AS bytes_accessed,
        CASE
            WHEN is_wrapper THEN 'It leaves its work to an operator inside it.'
            WHEN work_flops + work_bytes IS NOT NULL OR activity <> 'compute' THEN NULL
            WHEN bare_call IS NOT NULL THEN 'No operator was recorded around this kernel.'
            WHEN t.run_id IS NOT NULL THEN 'emit_nvtx does not say what types its inputs have.'
            WHEN work['operands'] IS NULL THEN 'The trace has no shapes. Set record_shapes=True.'
            WHEN NOT work['has_formula'] THEN 'There is no formula for its work.'
            ELSE coalesce(work['why_unknown'], 'The trace lacks what its work depends on.')
        END AS why_unknown
    FROM grouped
    LEFT JOIN typeless AS t USING (run_id)
),

on_hosts AS (
    SELECT
        e.op_id,
        k.run_id,
        s.scope,
        s.layer,
        e.phase::VARCHAR AS phase,
        'host' AS side,
        'op' AS kind,
        k.label,
        CASE k.role WHEN 'operator' THEN k.label WHEN 'call' THEN 'runtime' ELSE 'annotation' END
            AS op_type,
        if(k.role = 'operator', coalesce(o.op_class, 'other'), NULL) AS op_class,
        CASE
            WHEN k.role = 'step' THEN NULL
            WHEN k.compiles THEN 'compile'
            WHEN regexp_matches(k.label, '^(Optimizer\.|FSDP::|CompiledFxGraph)')
                THEN 'framework annotation'
            WHEN k.role = 'annotation' THEN 'annotation'
            WHEN k.role = 'operator'
                THEN if(regexp_matches(k.label, '^\w+::[^:]+$'), 'operator', 'function')
            WHEN k.role <> 'call' THEN 'framework annotation'
            ELSE activity_of_call(k.label)
        END AS activity,
        starts_with(k.label, 'Optimizer.step') AS is_update
    FROM (
        SELECT op_id, scope_id, phase, min(kind_id) AS kind_id FROM torch.host_events GROUP BY ALL
    ) AS e
    INNER JOIN torch.kinds AS k USING (kind_id)
    LEFT JOIN torch.operands AS o USING (kind_id)
    LEFT JOIN torch.scopes AS s USING (scope_id)
),

named AS (
    SELECT *, coalesce(label, op_type) || phase_suffix(phase) AS last_part
    FROM (
        FROM on_devices
        UNION ALL BY NAME
        FROM on_hosts
    )
)

SELECT
    * EXCLUDE (label, last_part) REPLACE (
        coalesce(scope, '(top level)') AS scope,
        coalesce(layer, '(top level)') AS layer,
        if(kind = 'op', op_type, 'Unknown') AS op_type
    ),
    concat_ws('/', scope, last_part) AS op_name,
    op_name AS op_key,
    concat_ws('/', layer, regexp_replace(last_part, '::(cudnn|miopen|mkldnn|native)_', '::'))
        AS layer_key,
    if(kind = 'op', op_type, kind) AS category,
    FALSE AS is_recovered,
    TRUE AS is_variant
FROM named;
