-- One row per op, described by the first of its kinds. A column of xla.labels reaches _ops from
-- here unless it is excluded.
--
-- reads: xplane.kind_ops, xplane.work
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

-- In stages, as each use of a column that is made in the same SELECT would be planned anew.
listed AS (SELECT *, without_repeats(parts) AS path_list FROM split),

steadied AS (SELECT *, steady_folder(path_list) AS steady FROM listed),

named AS (SELECT *, without_helpers(steady) AS named_folder FROM steadied),

layered AS (SELECT *, layer_of(named_folder, path_list) AS layer FROM named),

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
        scope_of(path_list) AS scope,
        key_of(display_name, path_list, phase) AS op_key,
        path_list,
        layer,
        if(
            collective IS NULL,
            layer_key_of(steady, named_folder, coalesce(path_list[-1], display_name), phase),
            concat_ws('/', nullif(layer, '(top level)'), collective) || phase_suffix(phase)
        ) AS layer_key
    FROM layered
),

members AS (
    SELECT
        m.op_id,
        list_sort(list(DISTINCT p.layer_key)) AS member_keys,
        min(string_split(p.layer, '/')) AS first_layer,
        max(string_split(p.layer, '/')) AS last_layer,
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
        CASE
            WHEN is_sum THEN summed(m.member_keys)
            WHEN o.is_nameless
                THEN regexp_replace(o.op_name, '(\.kd|\.clone|\.remat|[._]\d+)+$', '')
        END AS bare_key,
        common_start(m.first_scope, m.last_scope) AS shared,
        common_start(m.first_layer, m.last_layer) AS shared_layer
    FROM described AS o
    INNER JOIN paths AS p
        ON
            o.op_name = p.op_name AND o.is_path = p.is_path
            AND o.collective IS NOT DISTINCT FROM p.collective
    LEFT JOIN members AS m USING (op_id)
)

SELECT
    * EXCLUDE (
        is_nameless, is_path, member_op_names, better_name, better_type, path_list,
        members_phase, members_type, is_sum, shared, shared_layer, bare_key
    ) REPLACE (
        coalesce(
            category,
            CASE
                WHEN kind = 'unattributed' THEN 'unattributed'
                ELSE coalesce(better_type, nullif(nullif(op_type, ''), 'Unknown'), 'unknown')
            END
        ) AS category,
        coalesce(user_source, if(foreignness(source) IS NULL, NULL, source)) AS user_source,
        coalesce(collective, if(activity = 'communication', 'collective', NULL)) AS collective,
        coalesce(if(model_flops > 0, flops, nullif(flops, 0)), work_flops, flops) AS flops,
        coalesce(nullif(model_flops, 0), work_flops, model_flops) AS model_flops,
        coalesce(nullif(bytes_accessed, 0), work_bytes, bytes_accessed) AS bytes_accessed,
        CASE
            WHEN side = 'device' THEN op_class
            WHEN activity IS NULL AND op_type NOT IN ('annotation', 'callback')
                THEN coalesce(class_by_name(op_type), 'other')
        END AS op_class,
        coalesce(bare_key, op_key) AS op_key,
        coalesce(bare_key, layer_key) AS layer_key,
        CASE
            WHEN is_sum THEN scope_of(list_append(shared_layer, ''))
            WHEN is_nameless THEN '(top level)'
            ELSE layer
        END AS layer,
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
FROM joined
LEFT JOIN xplane.work USING (op_id);
