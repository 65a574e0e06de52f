-- Gives each op its scope, phase and key. The key leaves out what a recompilation or another JAX
-- version changes: the outermost function, jit(main), instruction numbers and .kd suffixes.
INSERT INTO _ops BY NAME
WITH names AS (
    SELECT op_name FROM op_totals
    UNION
    SELECT unnest(member_op_names) FROM op_totals
),

split AS (
    SELECT op_name, path_parts(op_name) AS parts, phase_of(op_name) AS phase FROM names
),

paths AS MATERIALIZED (
    SELECT
        op_name,
        phase,
        without_repeats(parts) AS path_list,
        nullif(array_to_string(path_list[:-2], '/'), '') AS scope,
        coalesce(nullif(array_to_string(path_list, '/'), ''), op_name)
        || if(phase = 'forward', '', ' [' || phase || ']') AS op_key
    FROM split
),

members AS (
    SELECT m.op_id, list_sort(list(DISTINCT p.op_key)) AS member_keys
    FROM (SELECT op_id, unnest(member_op_names) AS op_name FROM op_totals) AS m
    INNER JOIN paths AS p USING (op_name)
    GROUP BY m.op_id
)

SELECT
    t.* EXCLUDE (is_nameless, member_op_names),
    m.member_keys,
    if(t.is_nameless, regexp_replace(t.op_name, '(\.kd|\.clone|\.remat|[._]\d+)+$', ''), p.op_key)
        AS op_key,
    coalesce(if(t.is_nameless, NULL, p.scope), '(top level)') AS scope,
    if(regexp_matches(t.hlo_op, '\.remat'), 'remat', p.phase) AS phase
FROM op_totals AS t
INNER JOIN paths AS p USING (op_name)
LEFT JOIN members AS m USING (op_id)
ORDER BY t.op_id;

-- One row per side and scope, and per ancestor of one.
INSERT INTO _scopes BY NAME
WITH framework_ops AS (
    SELECT
        run_id,
        side,
        scope,
        phase,
        kind = 'idle' AS is_idle,
        max(occurrences) AS occurrences,
        sum(self_ps) AS self_ps,
        sum(wall_ps) AS wall_ps
    FROM _ops
    GROUP BY run_id, side, scope, phase, kind, op_name
),

ancestry AS (
    SELECT *, string_split(scope, '/') AS parts, unnest(generate_series(1, len(parts))) AS depth
    FROM framework_ops
)

SELECT
    run_id,
    side,
    array_to_string(parts[:depth], '/') AS scope,
    nullif(array_to_string(parts[:depth - 1], '/'), '') AS parent_scope,
    depth,
    is_idle,
    coalesce(sum(occurrences) FILTER (depth = len(parts)), 0) AS occurrences,
    coalesce(sum(ancestry.self_ps) FILTER (depth = len(parts)), 0) AS self_ps,
    coalesce(sum(ancestry.wall_ps) FILTER (depth = len(parts)), 0) AS wall_ps,
    sum(ancestry.self_ps) AS subtree_self_ps,
    sum(ancestry.wall_ps) AS subtree_wall_ps,
    coalesce(sum(ancestry.wall_ps) FILTER (phase = 'forward'), 0) AS forward_ps,
    coalesce(sum(ancestry.wall_ps) FILTER (phase = 'backward'), 0) AS backward_ps,
    coalesce(sum(ancestry.wall_ps) FILTER (phase = 'remat'), 0) AS remat_ps
FROM ancestry
GROUP BY ALL;
