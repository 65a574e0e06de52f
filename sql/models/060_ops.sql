-- One row per op string, split into name and type by XProf's rules. The first that fits wins.
CREATE TABLE parsed AS
WITH pieces AS (
    SELECT
        op_string,
        contains(op_string, ':') AS has_colon,
        split_part(op_string, ':', 1) AS head,
        op_string[strpos(op_string, ':') + 1:] AS tail,
        if(
            tail <> '', tail, regexp_replace(string_split(head, '/')[-1], '_[+-]?\d+$', '')
        ) AS last_word
    FROM (
        SELECT op_string FROM device_labels
        UNION
        SELECT op_string FROM host_labels WHERE given_type IS NULL
    )
)

SELECT
    op_string,
    CASE
        WHEN NOT has_colon
            THEN 'Memcpy' || replace(
                    upper(nullif(regexp_extract(op_string, '(?i)^memcpy([hd]to[hd])', 1), '')),
                    'TO',
                    'To'
                )
        WHEN head = 'Iterator' THEN 'Dataset'
        WHEN
            regexp_full_match(head, '[A-Za-z0-9.][A-Za-z0-9_./>-]*')
            AND regexp_full_match(tail, '[A-Z_][A-Za-z0-9_]*') THEN tail
        WHEN regexp_full_match(last_word, '[a-z_][a-z0-9_]*(\[.*\])?')
            THEN split_part(last_word, '[', 1)
        WHEN tail = '' THEN last_word
    END AS op_type,
    if(op_type IS NULL OR NOT has_colon OR head = 'Iterator', op_string, head) AS op_name
FROM pieces;

-- One row per kind of event and op. An op is what XProf counts occurrences of: an instruction
-- of a program, one kernel of a TensorFlow op, or a host op.
CREATE TABLE kind_ops AS
WITH labelled AS (
    SELECT
        l.*,
        0 AS copy,
        'device' AS side,
        coalesce(p.op_name, l.hlo_op, l.event_name) AS op_name,
        coalesce(nullif(p.op_type, ''), 'Unknown') AS op_type,
        coalesce(l.hlo_op, l.event_name) AS unit
    FROM device_labels AS l
    LEFT JOIN parsed AS p USING (op_string)
    UNION ALL BY NAME
    SELECT
        l.kind_id,
        l.copy,
        'host' AS side,
        'op' AS kind,
        FALSE AS is_recovered,
        if(l.given_type IS NULL, p.op_name, l.op_string) AS op_name,
        coalesce(l.given_type, p.op_type, '') AS op_type
    FROM host_labels AS l
    LEFT JOIN parsed AS p USING (op_string)
    WHERE NOT l.must_parse OR p.op_type IS NOT NULL
)

SELECT
    *,
    (
        dense_rank() OVER (
            ORDER BY run_id, side, op_name, kind, is_recovered, program_id, program, unit
        )
    )::INTEGER AS op_id
FROM labelled
INNER JOIN (SELECT kind_id, run_id FROM kinds) USING (kind_id);
