-- One row per program and op of two runs, or per group of ops that could be matched only together.
-- The rows add up to run_diff's headline.
--
-- name: The op, or the layer or category that stands for a group.
-- matched_by: op (the same op of the same layer), fusion (fused in one run and apart in the other),
--   scope, category, or idle. NULL for an op that was added or removed.
-- program: The program, under its name in the second run.
-- inputs: The input shapes that tell it from other programs of its name.
-- category: The HLO category, if all of the row's instructions have the same.
-- user_source: The line of your own code behind its largest instruction.
-- cause_delta_us: delta_us, added over the rows of this cause in this layer.
CREATE MACRO op_diff(base, run) AS TABLE
    SELECT
        name,
        coalesce(sum(i.base_us), 0) AS base_us,
        coalesce(sum(i.new_us), 0) AS new_us,
        coalesce(sum(i.new_us), 0) - coalesce(sum(i.base_us), 0) AS delta_us,
        100 * (sum(i.new_us) / nullif(sum(i.base_us), 0) - 1) AS change_pct,
        CASE
            WHEN sum(i.base_us) IS NULL THEN 'added'
            WHEN sum(i.new_us) IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        matched_by,
        scope,
        layer,
        coalesce(min(CASE WHEN is_new THEN program END), min(program)) AS program,
        coalesce(min(CASE WHEN is_new THEN inputs END), min(inputs)) AS inputs,
        CASE WHEN min(category) = max(category) THEN min(category) END AS category,
        min(collective) AS collective,
        op_class,
        cause,
        detail,
        user_source,
        sum(coalesce(sum(i.new_us), 0) - coalesce(sum(i.base_us), 0))
            OVER (PARTITION BY cause, layer) AS cause_delta_us
    FROM _row_causes(base, run) AS i
    GROUP BY row_id, name, matched_by, scope, layer, op_class, cause, detail, user_source;
