-- One row per op, described by the first of its kinds. A column of xla.labels reaches _ops from
-- here unless it is excluded.
--
-- reads: xplane.kind_ops
INSERT INTO contract.ops BY NAME
WITH described AS MATERIALIZED (
    SELECT
        * EXCLUDE (
            kind_id, copy, unit, device_id, platform, event_name, op_string, has_hlo, in_graph,
            is_entry, is_control_flow, caller, started_by
        ) REPLACE (min(activity) OVER same_op AS activity),
        op_string IS NULL AND side = 'device' AS is_nameless
    FROM xplane.kind_ops
    WINDOW same_op AS (PARTITION BY op_id)
    QUALIFY row_number() OVER (same_op ORDER BY op_type = '', kind_id) = 1
),

names AS (
    SELECT op_name FROM described
    UNION
    SELECT unnest(member_op_names) FROM described
),

split AS (
    SELECT op_name, path_parts(op_name) AS parts, phase_of(op_name) AS phase FROM names
),

paths AS MATERIALIZED (
    SELECT
        op_name,
        phase,
        without_repeats(parts) AS path_list,
        scope_of(path_list) AS scope,
        key_of(op_name, path_list, phase) AS op_key
    FROM split
),

members AS (
    SELECT m.op_id, list_sort(list(DISTINCT p.op_key)) AS member_keys
    FROM (SELECT op_id, unnest(member_op_names) AS op_name FROM described) AS m
    INNER JOIN paths AS p USING (op_name)
    GROUP BY m.op_id
)

SELECT
    o.* EXCLUDE (is_nameless, member_op_names, category),
    coalesce(
        o.category,
        CASE
            WHEN o.kind = 'unattributed' THEN 'unattributed'
            WHEN o.op_type NOT IN ('', 'Unknown') THEN o.op_type
            ELSE 'unknown'
        END
    ) AS category,
    m.member_keys,
    if(o.is_nameless, regexp_replace(o.op_name, '(\.kd|\.clone|\.remat|[._]\d+)+$', ''), p.op_key)
        AS op_key,
    if(o.is_nameless, '(top level)', p.scope) AS scope,
    if(regexp_matches(o.hlo_op, '\.remat'), 'remat', p.phase) AS phase
FROM described AS o
INNER JOIN paths AS p USING (op_name)
LEFT JOIN members AS m USING (op_id);
