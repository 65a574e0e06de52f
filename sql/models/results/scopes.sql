-- One row per run, side and scope, and per ancestor of one.
--
-- reads: _ops
INSERT INTO _scopes BY NAME
WITH framework_ops AS (
    SELECT
        run_id,
        side,
        scope,
        phase,
        kind = 'idle' AS is_idle,
        if(bool_or(is_variant), sum(occurrences), max(occurrences)) AS occurrences,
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
