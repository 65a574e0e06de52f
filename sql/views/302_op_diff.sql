-- One row per op of two runs, or per group of ops that could be matched only together. The rows
-- add up to run_diff's headline.
--
-- name: The op, or the scope or category that stands for a group.
-- matched_by: op (the same op_key), fusion (fused in one run and apart in the other), scope,
--   category, or idle. NULL for an op that was added or removed.
CREATE MACRO op_diff(base, run) AS TABLE
    WITH items AS (
        SELECT * FROM _diff_items(base, run)
    ),

    keys AS (
        SELECT
            op_key,
            bool_and(is_op) AS is_op,
            coalesce(min(CASE WHEN is_new THEN op_name END), min(op_name)) AS op_name,
            min(scope) AS scope,
            min(category) AS category,
            sum(base_us) AS base_us,
            sum(new_us) AS new_us
        FROM items
        GROUP BY op_key
    ),

    members AS (
        SELECT is_new, op_key, time_us, unnest(member_keys) AS member_key FROM items
    ),

    -- An op that only one run has joins the fusion that holds it in the other.
    holders AS (
        SELECT k.op_key, m.op_key AS holder_key
        FROM keys AS k
        INNER JOIN members AS m ON k.op_key = m.member_key AND k.op_key <> m.op_key
        WHERE CASE WHEN m.is_new THEN k.new_us ELSE k.base_us END IS NULL
        QUALIFY row_number() OVER (PARTITION BY k.op_key ORDER BY m.time_us DESC, m.op_key ASC) = 1
    ),

    rekeyed AS (
        SELECT
            k.*,
            CASE
                WHEN next_holder.holder_key = k.op_key THEN least(k.op_key, h.holder_key)
                ELSE coalesce(next_holder.holder_key, h.holder_key, k.op_key)
            END AS group_key
        FROM keys AS k
        LEFT JOIN holders AS h ON k.op_key = h.op_key
        LEFT JOIN holders AS next_holder ON h.holder_key = next_holder.op_key
    ),

    fused AS (
        SELECT
            group_key,
            bool_and(is_op) AS is_op,
            coalesce(min(CASE WHEN op_key = group_key THEN op_name END), min(op_name)) AS op_name,
            coalesce(min(CASE WHEN op_key = group_key THEN scope END), min(scope)) AS scope,
            min(category) AS category,
            count(*) > 1 AS is_fused,
            sum(base_us) AS base_us,
            sum(new_us) AS new_us,
            coalesce(sum(new_us), 0) - coalesce(sum(base_us), 0) AS delta_us,
            bool_and(is_op) AND (sum(base_us) IS NULL OR sum(new_us) IS NULL) AS is_unmatched
        FROM rekeyed
        GROUP BY group_key
    ),

    leftovers AS (
        SELECT
            *,
            coalesce(sum(CASE WHEN is_unmatched THEN base_us END) OVER in_scope, 0) AS gone_us,
            coalesce(sum(CASE WHEN is_unmatched THEN new_us END) OVER in_scope, 0) AS come_us
        FROM fused
        WINDOW in_scope AS (PARTITION BY scope)
    ),

    opposed AS (
        SELECT *, NOT is_unmatched AND delta_us * (come_us - gone_us) < -1e-12 AS is_opposed
        FROM leftovers
    ),

    -- A scope's unmatched ops are taken together if both runs have some. They also take in the ops
    -- that moved the other way, if those cancel them: that is time changing its name.
    scoped AS (
        SELECT
            *,
            CASE
                WHEN
                    abs(
                        come_us - gone_us
                        + sum(CASE WHEN is_opposed THEN delta_us ELSE 0 END)
                            OVER (PARTITION BY scope)
                    )
                    < CASE WHEN scope = '(top level)' THEN 0.02 ELSE 0.2 END
                    * greatest(come_us, gone_us)
                    THEN is_unmatched OR is_opposed
                ELSE is_unmatched AND gone_us > 0 AND come_us > 0 AND scope <> '(top level)'
            END AS is_by_scope
        FROM opposed
    ),

    categorised AS (
        SELECT
            *,
            is_unmatched AND NOT is_by_scope
            AND count(CASE WHEN is_unmatched AND NOT is_by_scope THEN base_us END) OVER in_category
            > 0
            AND count(CASE WHEN is_unmatched AND NOT is_by_scope THEN new_us END) OVER in_category
            > 0
                AS is_by_category
        FROM scoped
        WINDOW in_category AS (PARTITION BY category)
    ),

    named AS (
        SELECT
            CASE WHEN is_by_scope THEN scope WHEN is_by_category THEN category ELSE op_name END
                AS name,
            CASE
                WHEN NOT is_op THEN 'idle'
                WHEN is_by_scope THEN 'scope'
                WHEN is_by_category THEN 'category'
                WHEN is_unmatched THEN NULL
                WHEN is_fused THEN 'fusion'
                ELSE 'op'
            END AS matched_by,
            CASE WHEN is_by_category THEN NULL ELSE scope END AS scope,
            base_us,
            new_us
        FROM categorised
    )

    SELECT
        name,
        coalesce(sum(base_us), 0) AS base_us,
        coalesce(sum(new_us), 0) AS new_us,
        coalesce(sum(new_us), 0) - coalesce(sum(base_us), 0) AS delta_us,
        100 * (sum(new_us) / nullif(sum(base_us), 0) - 1) AS change_pct,
        CASE
            WHEN sum(base_us) IS NULL THEN 'added'
            WHEN sum(new_us) IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        matched_by,
        scope
    FROM named
    GROUP BY name, matched_by, scope;
