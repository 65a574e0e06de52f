-- The rows of _work_groups, each with its change in time split in two, and a cause for each part.
-- `moved_us` is the time of calls that were added or removed. Its cause comes from comparing them
-- with the opposite changes in the same row. `stayed_us` is the change in the calls that both runs
-- make. A cause is NULL if there is nothing to compare with.
--
-- reads: _work_groups
CREATE MACRO _work_changes(base, run) AS TABLE
    WITH moved AS (
        SELECT
            *,
            CASE
                WHEN abs(new_calls - base_calls) > 0.05 * least(base_calls, new_calls)
                    THEN new_calls - base_calls
                ELSE 0
            END AS more_calls
        FROM _work_groups(base, run)
    ),

    sided AS (
        SELECT
            *,
            greatest(more_calls, 0) AS gained,
            greatest(-more_calls, 0) AS lost,
            CASE WHEN more_calls > 0 THEN types END AS gained_types,
            CASE WHEN more_calls < 0 THEN types END AS lost_types,
            CASE
                WHEN more_calls > 0 THEN more_calls * new_us / new_calls
                WHEN more_calls < 0 THEN more_calls * base_us / base_calls
                ELSE 0
            END AS moved_us,
            is_product OR regexp_matches(types, '^(bf|f|c)\d') AS is_arithmetic
        FROM moved
    ),

    -- Only groups whose number of calls changed are compared, and most rows have none.
    exchanged AS (
        SELECT
            row_id, first_item, op_class, size_key, is_product, is_arithmetic, is_compiled,
            keeps_instructions, is_in_layer, types,
            sum(gained) OVER same_size / nullif(sum(lost) OVER same_size, 0) AS retyped,
            max(gained_types) OVER same_size <> max(lost_types) OVER same_size AS types_differ,
            sum(gained) OVER same_types / nullif(sum(lost) OVER same_types, 0) AS resized,
            min(size_key) OVER same_types <> max(size_key) OVER same_types AS sizes_differ,
            op_class = 'matmul'
            AND min(product_flops) OVER same_types = max(product_flops) OVER same_types
            AND sum(more_calls) OVER same_types <> 0 AS is_recounted,
            -- A change of type may move a matmul to an operator of another name, and so another
            -- row.
            CASE
                WHEN more_calls > 0
                    THEN max(CASE WHEN lost > 0 THEN { 'types': types, 'of': example } END)
                            OVER same_product
                ELSE max(CASE WHEN gained > 0 THEN { 'types': types, 'of': example } END)
                        OVER same_product
            END AS elsewhere,
            sum(gained) OVER same_sort AS sort_gained,
            sum(lost) OVER same_sort AS sort_lost,
            max(gained_types) OVER same_sort <> max(lost_types) OVER same_sort AS sort_types_differ,
            min(sign(more_calls)) OVER in_row <> max(sign(more_calls)) OVER in_row AS is_exchange
        FROM sided
        WHERE more_calls <> 0
        WINDOW
            same_size AS (PARTITION BY row_id, op_class, is_arithmetic, size_key),
            same_types AS (PARTITION BY row_id, op_class, sort, types),
            same_sort AS (PARTITION BY row_id, op_class, sort),
            same_product AS (PARTITION BY place, op_class, size_key),
            in_row AS (PARTITION BY row_id)
    ),

    in_rows AS (
        SELECT
            row_id,
            max(base_members) + max(new_members) > 2 AS has_fusions,
            bool_or(has_members) AS has_members,
            sum(base_calls) * sum(new_calls) = 0 AS is_unmatched
        FROM sided
        GROUP BY row_id
    ),

    causes AS (
        SELECT
            e.row_id,
            e.first_item,
            CASE WHEN e.is_retyped_elsewhere THEN e.elsewhere.of END AS counterpart,
            CASE
                WHEN e.op_class IS NULL THEN NULL
                WHEN
                    e.is_arithmetic AND e.size_key IS NOT NULL AND e.types_differ
                    AND e.retyped BETWEEN 0.5 AND 2 THEN 'dtype'
                WHEN e.is_recounted AND e.resized > 0 THEN 'calls'
                WHEN e.sizes_differ AND e.resized BETWEEN 0.5 AND 2 THEN 'shape'
                WHEN
                    e.is_product AND e.sort_types_differ
                    AND e.sort_gained BETWEEN e.sort_lost / 2 AND e.sort_lost * 2 THEN 'dtype'
                WHEN e.is_retyped_elsewhere THEN 'dtype'
                WHEN e.is_product AND e.sort_gained * e.sort_lost = 0 THEN 'calls'
                WHEN e.is_exchange
                    THEN CASE WHEN f.has_fusions AND NOT e.is_product THEN 'fusion' END
                -- A compiled program may have done this inside another row's fusion.
                WHEN NOT e.is_compiled OR e.keeps_instructions THEN 'calls'
                WHEN f.has_fusions OR (f.is_unmatched AND f.has_members) THEN 'calls'
            END AS cause
        FROM (
            SELECT
                x.*,
                x.is_product AND x.is_in_layer AND x.elsewhere.types <> x.types
                    AS is_retyped_elsewhere
            FROM exchanged AS x
        ) AS e
        INNER JOIN in_rows AS f ON e.row_id = f.row_id
    )

    SELECT
        s.*,
        c.cause AS moved_cause,
        c.counterpart,
        s.new_us - s.base_us - s.moved_us AS stayed_us,
        CASE
            WHEN s.size_key IS NULL OR s.op_class IS NULL OR s.base_calls * s.new_calls = 0
                THEN NULL
            WHEN s.base_members <> s.new_members THEN 'fusion'
            ELSE 'speed'
        END AS stayed_cause
    FROM sided AS s
    LEFT JOIN causes AS c ON s.first_item = c.first_item;
