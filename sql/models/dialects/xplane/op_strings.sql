-- One row per op string, split into name and type by XProf's rules. The first that fits wins.
--
-- reads: xla.labels, xplane.host_labels
CREATE TABLE xplane.op_strings AS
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
        SELECT op_string FROM xla.labels
        UNION
        SELECT op_string FROM xplane.host_labels WHERE given_type IS NULL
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
