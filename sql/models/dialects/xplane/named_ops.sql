-- One row per op, with its path and those of its members. A row that stands for several ops is in
-- the scope that they share.
--
-- reads: xplane.described_ops, xplane.paths
CREATE TABLE xplane.named_ops AS
WITH member_paths AS MATERIALIZED (
    SELECT m.op_id, m.is_sum, p.layer_key, p.layer, p.path_list, p.phase
    FROM (
        SELECT op_id, stands_for IS NOT NULL AS is_sum, unnest(member_op_names) AS op_name
        FROM xplane.described_ops
    ) AS m
    INNER JOIN (FROM xplane.paths WHERE is_path AND collective IS NULL) AS p USING (op_name)
),

members AS (
    SELECT
        op_id,
        list_sort(list_distinct(list(layer_key))) AS member_keys,
        min(string_split(layer, '/')) FILTER (layer <> '(top level)') AS first_layer,
        max(string_split(layer, '/')) FILTER (layer <> '(top level)') AS last_layer
    FROM member_paths
    GROUP BY op_id
),

sums AS (
    SELECT
        op_id,
        min(string_split(layer, '/')) AS first_layer,
        max(string_split(layer, '/')) AS last_layer,
        min(path_list[:-2]) AS first_scope,
        max(path_list[:-2]) AS last_scope,
        min(phase) = max(phase) AS has_one_phase,
        if(has_one_phase, min(phase), 'forward') AS members_phase,
        if(min(path_list[-1]) = max(path_list[-1]), min(path_list[-1]), NULL) AS members_type
    FROM member_paths
    WHERE is_sum
    GROUP BY op_id
)

SELECT
    o.*,
    p.* EXCLUDE (op_name, collective, is_path),
    m.member_keys,
    if(
        m.first_layer <> m.last_layer,
        scope_of(list_append(common_start(m.first_layer, m.last_layer), '')),
        NULL
    ) AS fused_layer,
    s.members_phase,
    s.has_one_phase,
    s.members_type,
    common_start(s.first_scope, s.last_scope) AS shared,
    common_start(s.first_layer, s.last_layer) AS shared_layer,
    s.op_id IS NOT NULL AS is_sum,
    CASE
        WHEN is_sum THEN joined_names(m.member_keys)
        WHEN o.is_nameless
            THEN regexp_replace(o.op_name, '(\.kd|\.clone|\.remat|[._]\d+)+$', '')
    END AS bare_key
FROM xplane.described_ops AS o
INNER JOIN xplane.paths AS p
    ON
        o.op_name = p.op_name AND o.is_path = p.is_path
        AND o.collective IS NOT DISTINCT FROM p.collective
LEFT JOIN members AS m USING (op_id)
LEFT JOIN sums AS s USING (op_id);
