-- One row per op, with its names and its work.
--
-- reads: xplane.named_ops, xplane.training_phases, xplane.work
INSERT INTO contract.ops BY NAME
SELECT
    * EXCLUDE (
        is_nameless, is_path, member_op_names, better_name, better_type, path_list,
        members_phase, members_type, is_sum, shared, shared_layer, bare_key, is_disputed,
        has_one_phase
    ) REPLACE (
        coalesce(
            category,
            CASE
                WHEN kind = 'unattributed' THEN 'unattributed'
                ELSE coalesce(better_type, nullif(nullif(op_type, ''), 'Unknown'), 'unknown')
            END
        ) AS category,
        coalesce(user_source, if(library_rank(source) IS NULL, NULL, source)) AS user_source,
        coalesce(collective, if(activity = 'communication', 'collective', NULL)) AS collective,
        CASE WHEN is_disputed IS NOT TRUE THEN coalesce(
                    cores * if(model_flops > 0, flops, nullif(flops, 0)), work_flops, flops
                )
        END AS flops,
        CASE
            WHEN is_disputed IS NOT TRUE
                THEN coalesce(cores * nullif(model_flops, 0), work_flops, model_flops)
        END AS model_flops,
        coalesce(cores * nullif(bytes_accessed, 0), work_bytes, bytes_accessed) AS bytes_accessed,
        CASE
            WHEN side = 'device' THEN op_class
            WHEN activity IS NULL AND op_type NOT IN ('annotation', 'callback')
                THEN coalesce(class_of_operator(op_type), 'other')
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
FROM xplane.named_ops
LEFT JOIN xplane.work USING (op_id)
LEFT JOIN xplane.training_phases USING (op_id);
