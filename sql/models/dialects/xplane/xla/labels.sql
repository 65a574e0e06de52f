-- One row per kind of device event, with what is known about the op behind it.
--
-- reads: xla.device_kinds, xla.instructions, xla.namings, xplane.kinds
CREATE TABLE xla.labels AS
WITH joined AS (
    SELECT
        k.* EXCLUDE (program_id),
        d.* EXCLUDE (kind_id),
        n.* EXCLUDE (kind_id),
        i.* EXCLUDE (module_id, name, op_name),
        i.name IS NOT NULL AS has_hlo,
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
            AS is_memcpy
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    INNER JOIN xla.namings AS n USING (kind_id)
    LEFT JOIN xla.instructions AS i ON i.module_id = d.module_id AND i.name = n.hlo_op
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
