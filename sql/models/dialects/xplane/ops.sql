-- One row per op, described by the first of its kinds. A column of xla.labels reaches _ops from
-- here unless it is excluded.
--
-- reads: xplane.kind_ops
INSERT INTO contract.ops BY NAME
WITH described AS MATERIALIZED (
    SELECT
        * EXCLUDE (
            kind_id, copy, unit, device_id, platform, event_name, op_string, has_hlo, in_graph,
            is_entry, is_control_flow, caller, started_by, is_module_certain, is_overlapped
        ) REPLACE (min(activity) OVER same_op AS activity),
        op_string IS NULL AND side = 'device' AND collective IS NULL AS is_nameless,
        op_string IS NOT NULL AND side = 'device' AS is_path
    FROM xplane.kind_ops
    WINDOW same_op AS (PARTITION BY op_id)
    QUALIFY row_number() OVER (same_op ORDER BY op_type = '', kind_id) = 1
),

names AS (
    SELECT op_name, collective, is_path FROM described
    UNION
    SELECT unnest(member_op_names), NULL, TRUE FROM described
),

-- A collective that XLA added bears the name of the op that it serves.
renamed AS (
    SELECT
        *,
        if(is_path, plain_name(op_name), op_name) AS plain,
        folder_of(plain) AS folder,
        collective IS NOT NULL
        AND NOT (is_path AND collective_for(plain[length(folder) + 1:]) IS NOT NULL) AS is_misnamed,
        if(is_misnamed, folder || collective, plain) AS display_name
    FROM names
),

split AS (
    SELECT *, path_parts(display_name) AS parts, phase_of(plain) AS phase FROM renamed
),

paths AS MATERIALIZED (
    SELECT
        op_name,
        collective,
        is_path,
        phase,
        nullif(display_name, op_name) AS better_name,
        CASE
            WHEN is_misnamed THEN collective
            WHEN better_name IS NOT NULL THEN regexp_extract(display_name, '([^/[]*)[^/]*$', 1)
        END AS better_type,
        without_repeats(parts) AS path_list,
        scope_of(path_list) AS scope,
        key_of(display_name, path_list, phase) AS op_key
    FROM split
),

members AS (
    SELECT
        m.op_id,
        list_sort(list(DISTINCT p.op_key)) AS member_keys,
        min(p.path_list[:-2]) AS first_scope,
        max(p.path_list[:-2]) AS last_scope,
        if(min(p.phase) = max(p.phase), min(p.phase), 'forward') AS phase,
        if(min(p.path_list[-1]) = max(p.path_list[-1]), min(p.path_list[-1]), NULL) AS op_type
    FROM (SELECT op_id, unnest(member_op_names) AS op_name FROM described) AS m
    INNER JOIN (FROM paths WHERE is_path AND collective IS NULL) AS p USING (op_name)
    GROUP BY m.op_id
),

-- A row that stands for several ops is in the scope that they share.
joined AS (
    SELECT
        o.*,
        p.* EXCLUDE (op_name, collective, is_path),
        m.member_keys,
        m.phase AS members_phase,
        m.op_type AS members_type,
        o.stands_for IS NOT NULL AND m.op_id IS NOT NULL AS is_sum,
        common_start(m.first_scope, m.last_scope) AS shared
    FROM described AS o
    INNER JOIN paths AS p
        ON
            o.op_name = p.op_name AND o.is_path = p.is_path
            AND o.collective IS NOT DISTINCT FROM p.collective
    LEFT JOIN members AS m USING (op_id)
)

SELECT
    * EXCLUDE (
        is_nameless, is_path, collective, member_op_names, better_name, better_type, path_list,
        members_phase, members_type, is_sum, shared
    ) REPLACE (
        coalesce(
            category,
            CASE
                WHEN kind = 'unattributed' THEN 'unattributed'
                ELSE coalesce(better_type, nullif(nullif(op_type, ''), 'Unknown'), 'unknown')
            END
        ) AS category,
        coalesce(user_source, if(foreignness(source) IS NULL, NULL, source)) AS user_source,
        CASE
            WHEN is_sum THEN summed(member_keys)
            WHEN is_nameless THEN regexp_replace(op_name, '(\.kd|\.clone|\.remat|[._]\d+)+$', '')
            ELSE op_key
        END AS op_key,
        CASE
            WHEN is_sum THEN scope_of(list_append(shared, ''))
            WHEN is_nameless THEN '(top level)'
            ELSE scope
        END AS scope,
        CASE
            WHEN is_sum THEN members_phase
            WHEN regexp_matches(hlo_op, '\.remat') THEN 'remat'
            ELSE phase
        END AS phase
    ),
    better_name AS display_name,
    if(is_sum, coalesce(members_type, 'Unknown'), better_type) AS display_type
FROM joined;
