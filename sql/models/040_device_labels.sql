-- One row per kind of device event, with what is known about the op behind it.
-- XProf drops the events that have is_recovered set; here they are named as well as can be.
CREATE TABLE device_labels AS
WITH programs_by_name AS (
    SELECT host_id, name, min(program_id) AS program_id
    FROM _hlo_programs
    GROUP BY ALL
    HAVING count(*) = 1
),

named AS (
    SELECT
        k.* EXCLUDE (program_id),
        d.device_id,
        coalesce(k.program_id, by_name.program_id) AS program_id,
        CASE
            WHEN k.platform = 'tpu' THEN coalesce(nullif(k.display_name, ''), k.name)
            ELSE nullif(string_split(k.stats['hlo_op'], '::')[-1], '')
        END AS stated_op,
        -- Inside a CUDA graph only the kernel's name tells: fusion.3 launches fusion_3.
        k.platform = 'gpu'
        AND coalesce(starts_with(stated_op, 'command_buffer'), FALSE) AS in_graph,
        if(in_graph, regexp_replace(k.name, '_(\d+)$', '.\1'), stated_op) AS instruction_name
    FROM kinds AS k
    INNER JOIN devices AS d USING (plane_id, device)
    LEFT JOIN programs_by_name AS by_name
        ON by_name.host_id = k.host_id AND by_name.name = k.stats['hlo_module']
),

joined AS (
    SELECT
        k.*,
        i.* EXCLUDE (module_id, name, op_name),
        coalesce(p.name, k.stats['hlo_module'], k.name_stats['hlo_module']) AS program,
        i.name IS NOT NULL AS has_hlo,
        CASE
            WHEN k.platform = 'tpu'
                THEN k.program_id IS NOT NULL AND coalesce(k.name_stats['symbol_id'], '0') <> '0'
            WHEN k.stated_op IS NOT NULL THEN has_hlo AND NOT k.in_graph
            ELSE k.tf_op IS NOT NULL
        END AS is_attributed,
        CASE
            WHEN k.platform = 'tpu' THEN k.tf_op
            -- XLA folds a transpose into the matmul before it, and keeps the transpose's name.
            WHEN k.platform = 'cpu' AND i.opcode = 'dot'
                THEN regexp_replace(i.provenance, '/transpose:(transpose)?$', '/dot_general:')
            WHEN k.platform = 'cpu' AND has_hlo THEN coalesce(i.provenance, i.main_op_name || ':')
            WHEN has_hlo THEN i.provenance
            WHEN is_attributed THEN k.tf_op
            ELSE coalesce(
                    nullif(k.stats['name'], '') || ':',
                    nullif(k.stats['level 0'], ''),
                    if(starts_with(k.tf_op, 'XlaModule'), NULL, k.tf_op)
                )
        END AS op_string,
        if(has_hlo OR NOT k.in_graph, k.instruction_name, NULL) AS hlo_op,
        -- Without HLO, an instruction's opcode is in its text or, mostly, its name.
        coalesce(
            i.opcode,
            nullif(regexp_extract(k.name, '^%.*? = .*?[\]})] ([a-z][a-z-]*)\(', 1), ''),
            k.name_stats['hlo_category'],
            regexp_replace(hlo_op, '(\.\w+)+$', '')
        ) AS likely_opcode,
        k.stats['memcpy_details'] IS NOT NULL
        OR k.stats['memset_details'] IS NOT NULL
        OR regexp_matches(k.name, '(?i)^(memcpy|memset|copy\w+to|__amd_rocclr_(copy|fill))')
            AS is_memcpy
    FROM named AS k
    LEFT JOIN _hlo_programs AS p USING (host_id, program_id)
    LEFT JOIN instructions AS i ON i.module_id = p.module_id AND i.name = k.instruction_name
)

SELECT
    kind_id,
    device_id,
    platform,
    program_id,
    program,
    hlo_op,
    op_string,
    has_hlo,
    in_graph,
    is_entry,
    caller,
    fusion_members,
    member_op_names,
    likely_opcode AS opcode,
    name AS event_name,
    NOT is_attributed AS is_recovered,
    if(is_attributed OR has_hlo OR op_string IS NOT NULL, 'op', 'unattributed') AS kind,
    coalesce(shape, regexp_replace(name_stats['shape_with_layout'], '\{[^}]*\}', '', 'g')) AS shape,
    coalesce(nullif(name_stats['source'], ''), source) AS source,
    coalesce(name_stats['hlo_category'], category, if(is_memcpy, 'memcpy', NULL)) AS category,
    try_cast(name_stats['flops'] AS DOUBLE) AS flops,
    coalesce(nullif(try_cast(name_stats['model_flops'] AS DOUBLE), 0), flops) AS model_flops,
    try_cast(name_stats['bytes_accessed'] AS DOUBLE) AS bytes_accessed,
    coalesce(likely_opcode IN ('while', 'call', 'conditional'), FALSE) AS is_control_flow,
    CASE
        WHEN
            is_collective OR is_collective(likely_opcode) OR regexp_matches(name, '^[nr]ccl')
            OR is_collective(name_stats['hlo_category'])
            THEN 'communication'
        WHEN is_memcpy OR regexp_matches(likely_opcode, '^(copy|infeed|outfeed)') THEN 'copy'
        ELSE 'compute'
    END AS activity,
    CASE WHEN ends_with(likely_opcode, '-done') THEN coalesce(
                started_by,
                nullif(regexp_extract(name, '%([\w.-]+)\)(,|$)', 1), ''),
                replace(hlo_op, '-done', '-start')
            )
    END AS started_by
FROM joined;
