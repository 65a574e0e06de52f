-- One row per device op, with its class and the work of one execution. Figures that the capture
-- states are preferred to those computed from shapes, except a kernel's 0, which means unknown. A
-- TPU whose two cores act as one device states the work of one core. A custom kernel's cost is
-- whatever its author wrote, so it `is_disputed` if its shapes are a matmul's of another cost.
--
-- reads: _planes, hlo.work, tpu.stated_work, xla.device_kinds, xplane.devices, xplane.event_work,
--   xplane.kind_ops
CREATE TABLE xplane.work AS
WITH firsts AS (
    SELECT
        op_id,
        arg_min(rowid, (activity, kind_id)) AS row_id,
        min(if(platform = 'gpu', unit_of_kernel(event_name), NULL)) AS kernel_unit
    FROM xplane.kind_ops
    WHERE side = 'device'
    GROUP BY op_id
),

ops AS (
    SELECT
        o.*,
        f.kernel_unit,
        if(o.is_module_certain, d.module_id, NULL) AS module_id,
        coalesce(o.opcode = 'custom-call', FALSE) AS is_kernel,
        if(o.platform = 'tpu', o.hlo_op, o.event_name) AS own_name,
        CASE
            WHEN o.platform = 'tpu' OR o.activity = 'communication'
                THEN nullif(regexp_extract(o.opcode, '-(start|done)$', 1), '')
        END AS async_part,
        o.is_control_flow AND (o.platform = 'tpu' OR c.caller IS NOT NULL) AS has_traced_body
    FROM xplane.kind_ops AS o
    INNER JOIN firsts AS f ON o.rowid = f.row_id
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    LEFT JOIN (SELECT DISTINCT device_id, program_id, caller FROM xplane.kind_ops) AS c
        ON o.device_id = c.device_id AND o.program_id = c.program_id AND o.hlo_op = c.caller
),

joined AS (
    SELECT
        o.*,
        h,
        t,
        e,
        p.stats['has_megacore'] AS has_megacore,
        coalesce(h.operands, t.operands) AS operands,
        arrays_in(coalesce(o.shape, t.results[1]))[1] AS result,
        CASE
            WHEN o.activity = 'communication' THEN NULL
            WHEN t.direction IS NOT NULL THEN t.direction
            WHEN o.activity <> 'copy' THEN NULL
            WHEN regexp_matches(o.own_name, '(?i)h(2|to)d|hosttodevice|^(infeed|recv)')
                OR regexp_matches(o.opcode, '^(infeed|recv)') THEN 'host to device'
            WHEN regexp_matches(o.own_name, '(?i)d(2|to)h|devicetohost|^(outfeed|send)')
                OR regexp_matches(o.opcode, '^(outfeed|send)') THEN 'device to host'
        END AS host_copy
    FROM ops AS o
    INNER JOIN xplane.devices AS d USING (device_id)
    INNER JOIN _planes AS p ON d.plane_id = p.plane_id
    LEFT JOIN hlo.work AS h ON o.module_id = h.module_id AND o.hlo_op = h.name
    LEFT JOIN tpu.stated_work AS t USING (op_id)
    LEFT JOIN xplane.event_work AS e ON o.op_id = e.op_id
),

-- Separate CTEs, as DuckDB would plan a column again at each use in the SELECT that makes it.
sized AS (
    SELECT
        *,
        coalesce(h['operand_bytes'], bytes_of_all(t['operands'])) AS operand_bytes,
        sizes_of(operands[1]) AS lhs_sizes,
        sizes_of(operands[2]) AS rhs_sizes,
        sizes_of(result) AS result_sizes
    FROM joined
),

classed AS (
    SELECT
        *,
        coalesce(
            CASE
                WHEN activity = 'communication' THEN 'communication'
                WHEN host_copy IS NOT NULL THEN 'transfer'
                WHEN is_control_flow THEN 'other'
                WHEN h['op_class'] <> 'communication' THEN h['op_class']
                WHEN activity = 'copy' THEN 'data_movement'
                WHEN is_elementwise(opcode) THEN 'elementwise'
                -- A fusion is named after the opcodes of its main members.
                WHEN category = 'loop fusion' AND model_flops > 0
                    THEN if(regexp_matches(hlo_op, '(^|_)reduce[_-]'), 'reduction', 'elementwise')
                WHEN starts_with(category, 'convolution') OR is_overlapped
                    THEN if(class_of_operator(op_type) = 'convolution', 'convolution', 'matmul')
            END,
            own_work(class_of_operator(opcode)),
            own_work(class_of_operator(if(is_kernel, NULL, op_type))),
            own_work(class_of_kernel(regexp_replace(own_name, '(\.\d+)+$', ''))),
            own_work(class_of_kernel(if(is_kernel, pallas_name(op_name), NULL))),
            own_work(class_of_operator(if(is_kernel, op_type, category))),
            if(category = 'loop fusion' AND model_flops = 0, 'data_movement', 'other')
        ) AS op_class,
        coalesce(
            h['result_bytes'],
            bytes_of_all(t['results']) - if(opcode = 'all-gather-start', operand_bytes, 0)
        ) AS result_bytes,
        product_flops(lhs_sizes, rhs_sizes, result_sizes) AS shapes_flops
    FROM sized
),

compared AS (
    SELECT
        *,
        model_flops / coalesce(h['flops'], if(op_class = 'matmul', shapes_flops, NULL)) AS share,
        h['unknown_because'] = 'operands' AND op_class = 'matmul' AS has_unknown_type,
        median(share) FILTER (op_class = 'matmul' AND model_flops > 0 AND NOT is_kernel)
            OVER (PARTITION BY run_id) AS usual_share
    FROM classed
),

with_cores AS (
    SELECT
        *,
        CASE
            WHEN is_kernel OR share BETWEEN 0.95 AND 1.05 THEN 1
            WHEN has_megacore IS NOT NULL THEN if(has_megacore = '1', 2, 1)
            WHEN usual_share BETWEEN 0.45 AND 0.55 THEN 2
            ELSE 1
        END AS cores
    FROM compared
),

stated AS (
    SELECT
        *,
        if(
            is_kernel,
            coalesce(if(model_flops > 0, model_flops, NULL), e['flops'], h['flops']),
            coalesce(if(model_flops >= 0, cores * model_flops, NULL), h['flops'], e['flops'])
        ) AS known_flops,
        if(
            is_kernel,
            coalesce(if(bytes_accessed > 0, bytes_accessed, NULL), e['bytes'], h['bytes']),
            coalesce(if(bytes_accessed >= 0, cores * bytes_accessed, NULL), h['bytes'], e['bytes'])
        ) AS known_bytes
    FROM with_cores
),

shaped AS (
    SELECT
        *,
        -- Square operands fit an addition too, so a far smaller stated cost is believed.
        coalesce(
            is_kernel AND h['is_library'] IS NOT TRUE
            AND (op_class = 'matmul' OR op_class = 'other' AND known_flops > shapes_flops / 64)
            AND known_flops / shapes_flops NOT BETWEEN 0.9 AND 1.1,
            FALSE
        ) AS is_disputed,
        op_class IN ('matmul', 'convolution') AND len(t['operands']) > 1 AS multiplies,
        coalesce(if(multiplies, t['operands'][1], t['results'][1]), arrays_in(shape)[1]) AS subject
    FROM stated
)

SELECT
    op_id,
    op_class,
    cores,
    is_disputed,
    coalesce(
        kernel_unit,
        CASE h['precision'] WHEN 'highest' THEN 'plain' WHEN 'algorithm' THEN 'unknown' END,
        'matrix'
    ) AS f32_unit,
    coalesce(h['operand_shapes'], array_to_string(t['operands'], ', ')) AS operand_shapes,
    if(has_unknown_type, NULL, coalesce(h['dtype'], dtype_of(subject))) AS dtype,
    if(has_unknown_type, NULL, coalesce(h['dtype_bits'], bits_of(dtype_of(subject)))) AS dtype_bits,
    coalesce(h['work_shape'], subject || if(multiplies, ' × ' || t['operands'][2], ''))
        AS work_shape,
    coalesce(
        if(
            is_kernel AND op_class NOT IN ('matmul', 'convolution'),
            regexp_replace(operand_shapes, '\w+\[', '[', 'g'),
            h['size_key']
        ),
        CASE
            WHEN multiplies THEN product_sizes(sizes_of(subject), sizes_of(t['operands'][2]))
            WHEN subject IS NOT NULL THEN product_of(sizes_of(subject))::VARCHAR
        END
    ) AS size_key,
    -- The ops inside a loop have their own rows.
    CASE
        WHEN is_control_flow THEN if(has_traced_body, 0, NULL)
        WHEN is_disputed THEN NULL
        WHEN activity = 'compute' THEN known_flops
        ELSE coalesce(known_flops, 0)
    END AS work_flops,
    if(is_control_flow, work_flops, known_bytes) AS work_bytes,
    if(is_kernel OR work_bytes IS NULL, work_bytes, least(cores * t['memory_bytes'], work_bytes))
        AS memory_bytes,
    nullif(CASE
        WHEN op_class = 'transfer'
            THEN coalesce(e['bytes'], bytes_of(if(host_copy IS NULL, NULL, arrays_in(shape)[1])))
        WHEN op_class <> 'communication' OR async_part = 'done' THEN NULL
        WHEN collective IN ('all-gather', 'recv') THEN result_bytes
        ELSE operand_bytes
    END, 0) AS payload_bytes,
    coalesce(
        h['group_size'],
        t['group_size'],
        try_cast(CASE collective
            WHEN 'all-gather' THEN result_bytes / operand_bytes
            WHEN 'reduce-scatter' THEN operand_bytes / result_bytes
        END AS INTEGER)
    ) AS group_size,
    host_copy AS direction,
    if(platform = 'tpu' OR async_part = 'done', async_part, NULL) AS async_part,
    CASE
        WHEN has_traced_body THEN 'It is control flow. The ops inside it have their own rows.'
        WHEN is_control_flow THEN 'It is control flow, and the ops inside it were not traced.'
        WHEN is_disputed
            THEN format('It states {:,.0f} FLOPs, ', known_flops)
                || format('but a product of its operands takes {:,.0f}.', shapes_flops)
        WHEN work_flops IS NOT NULL AND work_bytes IS NOT NULL THEN NULL
        WHEN h['unknown_because'] = 'operands'
            THEN 'The capture does not give its operands'' shapes.'
        WHEN is_kernel OR h['unknown_because'] = 'opaque' THEN 'It is a kernel that states no cost.'
        WHEN h['name'] IS NOT NULL THEN 'There is no formula for its FLOPs.'
        WHEN hlo_op IS NULL THEN 'It is not tied to one HLO instruction.'
        WHEN NOT is_module_certain THEN 'Several programs of its name fit, with different shapes.'
        ELSE 'The capture has no HLO for it.'
    END AS why_unknown
FROM shaped;
