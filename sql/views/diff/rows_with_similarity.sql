-- The rows of _compared_work, each with `shared_pct`, which says how alike the two runs are. For
-- each run, take the share of its busy time in work that the other run also has. `shared_pct` is
-- the larger of the two. Work is shared if it has the same sizes, is in another fusion, or has the
-- same name and number of calls. Calls may differ by a factor that three rows have in common.
-- Unnamed kernels in graphs are left out. It is NULL if the runs name their ops differently.
--
-- reads: _compared_work, _naming_schemes, _runs
CREATE MACRO _rows_with_similarity(base, run) AS TABLE
    WITH diff_rows AS (
        SELECT * FROM _compared_work(base, run)
    ),

    compared AS (
        SELECT
            CASE WHEN matched_by = 'class' THEN base_known_us ELSE coalesce(base_us, 0) END
                AS base_us,
            CASE WHEN matched_by = 'class' THEN new_known_us ELSE coalesce(new_us, 0) END AS new_us,
            CASE WHEN matched_by = 'fusion' THEN base_us ELSE base_same_us END AS base_same_us,
            CASE WHEN matched_by = 'fusion' THEN new_us ELSE new_same_us END AS new_same_us,
            CASE
                -- Without counts of calls, an op that both runs have counts as shared.
                WHEN base_us + new_us > 0 AND coalesce(base_calls * new_calls, 0) = 0 THEN 0
                ELSE round(5 * ln(
                        nullif(coalesce(new_product_calls, new_calls), 0)
                        / nullif(coalesce(base_product_calls, base_calls), 0)
                    ))
            END AS factor
        FROM diff_rows
        WHERE is_op AND collective IS NULL
    ),

    factors AS (
        SELECT
            (sum(sum(base_same_us)) OVER () + CASE
                WHEN factor = 0 OR count(factor) >= 3 THEN sum(base_us - base_same_us) ELSE 0
            END) / nullif(sum(sum(base_us)) OVER (), 0) AS base_share,
            (sum(sum(new_same_us)) OVER () + CASE
                WHEN factor = 0 OR count(factor) >= 3 THEN sum(new_us - new_same_us) ELSE 0
            END) / nullif(sum(sum(new_us)) OVER (), 0) AS new_share
        FROM compared
        GROUP BY factor
    ),

    shares AS (
        SELECT 100 * max(greatest(base_share, new_share)) AS pct
        FROM factors
        WHERE base_share + new_share IS NOT NULL
    ),

    schemes AS (
        SELECT count(DISTINCT n.naming) > 1 AS names_differ
        FROM _naming_schemes AS n
        INNER JOIN _runs AS r ON n.run_id = r.run_id
        WHERE r.run_id IN (base, run) OR r.name IN (base, run)
    )

    SELECT r.*, n.names_differ, CASE WHEN NOT n.names_differ THEN round(s.pct, 6) END AS shared_pct
    FROM diff_rows AS r
    CROSS JOIN shares AS s
    CROSS JOIN schemes AS n;
