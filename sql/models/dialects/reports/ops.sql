-- One row per op that came without a timeline. Such ops ran one after another, so their wall time
-- is their self time. A report of one pass over a model is one execution.
--
-- reads: _reported_ops, _runs
-- when: FROM _reported_ops
INSERT INTO contract.ops BY NAME
WITH totals AS (
    SELECT
        run_id,
        side,
        op_name,
        op_type,
        string_agg(DISTINCT shape, ' | ' ORDER BY shape) AS shape,
        min(source) AS source,
        sum(occurrences) AS occurrences,
        sum(total_ps) AS total_ps,
        sum(self_ps) AS self_ps,
        min(total_ps // nullif(occurrences, 0)) AS min_ps,
        max(total_ps // nullif(occurrences, 0)) AS max_ps
    FROM _reported_ops
    GROUP BY run_id, side, op_name, op_type
),

split AS (
    SELECT
        *,
        nullif(plain_name(op_name), op_name) AS display_name,
        path_parts(coalesce(display_name, op_name)) AS parts,
        phase_of(op_name) AS phase,
        if(library_rank(source) IS NULL, NULL, source) AS user_source
    FROM totals
),

paths AS (
    SELECT * REPLACE (without_repeats(parts) AS parts) FROM split
),

stabilised AS (SELECT *, stable_folder(parts) AS stable FROM paths),

named AS (SELECT *, without_helpers(stable) AS named_folder FROM stabilised)

SELECT
    o.* EXCLUDE (parts, stable, named_folder),
    ops_so_far() + row_number() OVER (ORDER BY run_id, o.side, o.op_name, o.op_type) AS op_id,
    if(o.op_name = 'IDLE' AND o.op_type = 'IDLE', 'idle', 'op') AS kind,
    key_of(o.op_name, o.parts, o.phase) AS op_key,
    scope_of(o.parts) AS scope,
    layer_of(o.named_folder, o.parts) AS layer,
    layer_key_of(o.stable, o.named_folder, coalesce(o.parts[-1], o.op_name), o.phase) AS layer_key,
    o.op_type AS category,
    CASE WHEN kind = 'op' THEN coalesce(
                class_of_operator(regexp_replace(o.op_type, '^(tvmgen_\w+?_)?fused_(nn_)?', '')),
                class_of_kernel(o.op_type),
                'other'
            )
    END AS op_class,
    FALSE AS is_recovered,
    o.self_ps AS wall_ps,
    if(o.side = 'device' AND r.source IN ('tvm', 'unfused'), o.self_ps, NULL) AS step_wall_ps,
    step_wall_ps AS steady_self_ps,
    if(step_wall_ps IS NULL, NULL, o.total_ps) AS steady_total_ps,
    if(step_wall_ps IS NULL, NULL, o.occurrences) AS steady_occurrences
FROM named AS o
INNER JOIN _runs AS r USING (run_id);
