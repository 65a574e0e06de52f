-- One row per row of a diff, with each run's totals and the row's main cause. That cause holds most
-- of the change in time or, if the work changed by over a tenth, most of that change.
--
-- reads: _work_changes
CREATE MACRO _compared_work(base, run) AS TABLE
    WITH work AS (
        SELECT * FROM _work_changes(base, run)
    ),

    totals AS (
        SELECT
            row_id,
            any_value(diff_row) AS diff_row,
            sum(new_us - base_us) AS delta_us,
            sum(base_calls) AS base_calls,
            sum(new_calls) AS new_calls,
            sum(CASE WHEN is_product THEN base_calls END) AS base_product_calls,
            sum(CASE WHEN is_product THEN new_calls END) AS new_product_calls,
            greatest(sum(base_calls * weight), sum(new_calls * weight)) AS work,
            max(base_members) AS base_members,
            max(new_members) AS new_members,
            sum(base_bytes) AS base_bytes,
            sum(new_bytes) AS new_bytes,
            max(base_group_size) AS base_group_size,
            max(new_group_size) AS new_group_size,
            sum(base_wait_us) / nullif(sum(base_split_us), 0) * sum(base_us) AS base_wait_us,
            sum(new_wait_us) / nullif(sum(new_split_us), 0) * sum(new_us) AS new_wait_us,
            max(longest_wait) AS longest_wait,
            -- The time of the work whose sizes are known, and of that which both runs do.
            sum(CASE WHEN size_key IS NOT NULL THEN base_us ELSE 0 END) AS base_known_us,
            sum(CASE WHEN size_key IS NOT NULL THEN new_us ELSE 0 END) AS new_known_us,
            sum(CASE WHEN size_key IS NOT NULL AND new_calls > 0 THEN base_us ELSE 0 END)
                AS base_same_us,
            sum(CASE WHEN size_key IS NOT NULL AND base_calls > 0 THEN new_us ELSE 0 END)
                AS new_same_us,
            max({ 'us': greatest(base_us, new_us), 'op_class': op_class, 'of': example }) AS largest
        FROM work
        GROUP BY row_id
    ),

    parts AS (
        SELECT
            row_id, op_class, example, counterpart, product_flops, gained, lost,
            moved_cause AS cause, moved_us AS delta_us, more_calls * weight AS delta_work
        FROM work
        WHERE more_calls <> 0
        UNION ALL
        SELECT row_id, op_class, example, NULL, NULL, 0, 0, stayed_cause, stayed_us, 0
        FROM work
        WHERE base_calls * new_calls > 0 OR more_calls = 0
    ),

    causes AS (
        SELECT
            row_id,
            cause,
            sum(delta_us) AS delta_us,
            abs(sum(delta_work)) AS delta_work,
            (sum(gained * product_flops) / nullif(sum(sign(product_flops) * gained), 0))
            / nullif(sum(lost * product_flops) / nullif(sum(sign(product_flops) * lost), 0), 0)
                AS flops_ratio,
            max({ 'us': abs(delta_us), 'op_class': op_class, 'of': example }) AS main,
            max(CASE WHEN lost > 0 THEN example ELSE counterpart END) AS lost,
            max(CASE WHEN gained > 0 THEN example ELSE counterpart END) AS gained
        FROM parts
        GROUP BY row_id, cause
    ),

    candidates AS (
        SELECT
            c.*,
            c.delta_us * sign(t.delta_us) > abs(t.delta_us) / 2 AS holds_time,
            c.delta_work > greatest(0.1 * t.work, sum(c.delta_work) OVER in_row / 2) AS holds_work,
            count(*) OVER in_row = 1 AS is_alone
        FROM causes AS c
        INNER JOIN totals AS t ON c.row_id = t.row_id
        WINDOW in_row AS (PARTITION BY c.row_id)
    ),

    best AS (
        SELECT * FROM candidates
        WHERE holds_time OR holds_work OR is_alone
        QUALIFY row_number() OVER (
                PARTITION BY row_id
                ORDER BY
                    coalesce(holds_time AND cause IN ('dtype', 'shape', 'calls'), FALSE) DESC,
                    holds_work DESC, abs(delta_us) DESC, cause ASC
            ) = 1
    )

    SELECT
        t.diff_row.name, t.diff_row.matched_by, t.diff_row.scope, t.diff_row.layer,
        t.diff_row.is_op, t.diff_row.collective, t.diff_row.item_ids, t.diff_row.base_us,
        t.diff_row.new_us, t.diff_row.program, t.diff_row.inputs, t.diff_row.category,
        t.* EXCLUDE (diff_row, delta_us, largest, work),
        coalesce(t.diff_row.new_us, 0) - coalesce(t.diff_row.base_us, 0) AS delta_us,
        b.cause AS work_cause,
        b.flops_ratio,
        b.lost,
        b.gained,
        coalesce(b.main.op_class, t.largest.op_class) AS op_class,
        coalesce(b.gained, b.main.of, t.largest.of) AS example
    FROM totals AS t
    LEFT JOIN best AS b ON t.row_id = b.row_id;
