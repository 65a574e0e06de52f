-- One row per program and op of two runs, or per group of ops that could be matched only together.
-- The rows add up to run_diff's headline.
--
-- name: The op, or the layer, category or class that stands for a group.
-- matched_by: op (the same op of the same layer), fusion (fused in one run and apart in the other),
--   scope, category, class, or idle. NULL for an op that was added or removed.
-- program: The program, under its name in the second run.
-- inputs: The input shapes that tell it from other programs of its name.
-- category: The HLO category, if all of the row's instructions have the same.
-- user_source: The line of your own code behind the instruction that shows its cause. NULL if that
--   is a fusion of several layers.
-- cause_delta_us: delta_us, added over the rows of this cause in this layer.
-- cause_layer: The layer or, for a fusion of several, the one that holds them all.
-- base_calls: Its executions per step in the first run.
-- new_calls: The same in the second.
-- base_shape: The shapes of the largest work that it does less often in the second run.
-- new_shape: The shapes of the largest work that it does more often.
-- base_bytes: What a collective or a transfer moves per step in the first run.
-- new_bytes: The same in the second.
-- base_wait_us: The part of a collective's base_us in which it waits for a late device.
-- new_wait_us: The same of new_us.
-- shared_pct: How much of their work the runs share, 0-100, which is the same in every row. Below
--   50 they are different programs, and no row has a cause.
--
-- reads: _row_details
CREATE MACRO op_diff(base, run) AS TABLE
    SELECT
        name,
        coalesce(r.base_us, 0) AS base_us,
        coalesce(r.new_us, 0) AS new_us,
        delta_us,
        100 * (r.new_us / nullif(r.base_us, 0) - 1) AS change_pct,
        CASE
            WHEN r.base_us IS NULL THEN 'added'
            WHEN r.new_us IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        matched_by,
        scope,
        layer,
        program,
        inputs,
        category,
        collective,
        op_class,
        cause,
        detail,
        user_source,
        sum(delta_us) OVER (PARTITION BY cause, layer) AS cause_delta_us,
        cause_layer,
        base_calls,
        new_calls,
        base_shape,
        new_shape,
        base_bytes,
        new_bytes,
        base_wait_us,
        new_wait_us,
        shared_pct
    FROM _row_details(base, run) AS r;
