-- One row per scope, op type or category of two runs. The rows add up to run_diff's headline.
-- The third argument is 'scope', 'type' or 'category'.
--
-- name: The scope, type or category.
-- matched_by: What the rows are grouped by, or idle. NULL for one that was added or removed.
CREATE MACRO rollup_diff(base, run, grouped_by) AS TABLE
    WITH totals AS (
        SELECT
            CASE grouped_by
                WHEN 'scope' THEN scope
                WHEN 'type' THEN op_type
                WHEN 'category' THEN category
            END AS name,
            is_op,
            sum(base_us) AS base_us,
            sum(new_us) AS new_us
        FROM _diff_items(base, run)
        GROUP BY ALL
    )

    SELECT
        name,
        coalesce(t.base_us, 0) AS base_us,
        coalesce(t.new_us, 0) AS new_us,
        coalesce(t.new_us, 0) - coalesce(t.base_us, 0) AS delta_us,
        100 * (t.new_us / nullif(t.base_us, 0) - 1) AS change_pct,
        CASE
            WHEN t.base_us IS NULL THEN 'added'
            WHEN t.new_us IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        CASE
            WHEN NOT is_op THEN 'idle'
            WHEN t.base_us IS NOT NULL AND t.new_us IS NOT NULL THEN grouped_by
        END AS matched_by
    FROM totals AS t;
