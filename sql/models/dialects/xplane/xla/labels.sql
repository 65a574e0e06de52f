-- One row per kind of device event and op that it stands for, with what is known about the op.
--
-- reads: tpu.user_stacks, xla.device_kinds, xla.instructions, xla.op_names, xplane.kinds
CREATE TABLE xla.labels AS
WITH joined AS (
    SELECT
        k.* EXCLUDE (program_id),
        d.* EXCLUDE (kind_id),
        n.* EXCLUDE (kind_id),
        i.* EXCLUDE (module_id, name, op_name, user_source),
        coalesce(s.user_source, i.user_source) AS framed_source,
        i.name IS NOT NULL AS has_hlo,
        if(k.platform = 'gpu' AND i.opcode IS DISTINCT FROM 'fusion', k.name, NULL) AS gpu_kernel,
        -- Without HLO, an instruction's opcode is in its text or, mostly, its name.
        coalesce(
            i.opcode,
            nullif(regexp_extract(k.name, '^%.*? = .*?[\]})] ([a-z][a-z-]*)\(', 1), ''),
            k.name_stats['hlo_category'],
            regexp_replace(n.hlo_op, '(\.\w+)+$', '')
        ) AS likely_opcode,
        k.stats['memcpy_details'] IS NOT NULL
        OR k.stats['memset_details'] IS NOT NULL
        OR regexp_matches(k.name, '(?i)^(memcpy|memset|copy\w+to|__amd_rocclr_(copy|fill))')
            AS is_memcpy,
        try_cast(k.name_stats['flops'] AS DOUBLE) AS flops,
        coalesce(nullif(try_cast(k.name_stats['model_flops'] AS DOUBLE), 0), flops) AS model_flops,
        try_cast(k.name_stats['bytes_accessed'] AS DOUBLE) AS bytes_accessed
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    INNER JOIN xla.op_names AS n USING (kind_id)
    LEFT JOIN xla.instructions AS i ON i.module_id = d.module_id AND i.name = n.hlo_op
    LEFT JOIN tpu.user_stacks AS s ON s.stack = k.name_stats['source_stack']
),

judged AS (
    SELECT
        *,
        coalesce(
            is_host_transfer OR starts_with(name_stats['hlo_category'], 'host ')
            OR contains(name, 'is_host_transfer=true'),
            FALSE
        ) AS is_with_host,
        regexp_matches(likely_opcode, '^async-|(slice|call)-(start|done)$') AS is_async,
        CASE WHEN NOT is_with_host THEN coalesce(
                    collective_in(likely_opcode),
                    held_collective,
                    collective_in(name_stats['hlo_category']),
                    -- A trace without HLO tells what is inside only by the name.
                    if(is_async, collective_for(hlo_op), NULL),
                    if(starts_with(hlo_op, 'async-collective'), 'collective', NULL)
                )
        END AS held,
        -- It also holds a matmul. Without HLO, that shows in more FLOPs than a reduction needs.
        held IS NOT NULL AND likely_opcode = 'fusion'
        AND coalesce(holds_matmul, model_flops > 4 * bytes_accessed, FALSE) AS is_overlapped
    FROM joined
)

SELECT
    kind_id,
    op_index,
    device_id,
    platform,
    program_id,
    program,
    hlo_op,
    op_string,
    has_hlo,
    in_graph,
    stands_for,
    is_module_certain,
    is_overlapped,
    model_flops,
    flops,
    bytes_accessed,
    is_entry,
    caller,
    fusion_members,
    if(is_overlapped, NULL, held) AS collective,
    if(collective IS NULL, coalesce(stands_for, member_op_names), NULL) AS member_op_names,
    likely_opcode AS opcode,
    if(starts_with(name, '_Z'), demangled(name), name) AS event_name,
    NOT is_attributed AS is_recovered,
    if(
        is_attributed OR has_hlo OR op_string IS NOT NULL OR stands_for IS NOT NULL,
        'op',
        'unattributed'
    ) AS kind,
    coalesce(
        if(is_module_certain, shape, NULL),
        regexp_replace(name_stats['shape_with_layout'], '\{[^}]*\}', '', 'g')
    ) AS shape,
    coalesce(nullif(name_stats['source'], ''), source) AS source,
    framed_source AS user_source,
    coalesce(name_stats['hlo_category'], category, if(is_memcpy, 'memcpy', NULL)) AS category,
    coalesce(likely_opcode IN ('while', 'call', 'conditional'), FALSE) AS is_control_flow,
    CASE
        WHEN collective IS NOT NULL OR class_of_kernel(gpu_kernel) = 'communication'
            THEN 'communication'
        WHEN
            is_memcpy OR is_with_host OR regexp_matches(likely_opcode, '^(copy|infeed|outfeed)')
            -- A TPU's core only starts these, and waits for them.
            OR (is_async AND platform = 'tpu')
            THEN 'copy'
        ELSE 'compute'
    END AS activity,
    CASE
        WHEN ends_with(likely_opcode, '-done')
            THEN coalesce(
                    started_by,
                    nullif(regexp_extract(name, '%([\w.-]+)\)(,|$)', 1), ''),
                    replace(hlo_op, '-done', '-start')
                )
        WHEN starts_with(hlo_op, 'async-collective-done') THEN replace(hlo_op, '-done', '-start')
    END AS started_by
FROM judged;
