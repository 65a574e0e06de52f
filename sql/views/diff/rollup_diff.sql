-- One row per layer, op type, category, class or phase of two runs. The rows add up to run_diff's
-- headline. The third argument is 'scope', 'type', 'category', 'class' or 'phase'. By scope, every
-- layer above one has a row too, and a layer's collectives are a row below it.
--
-- name: The layer, type, category, class or phase.
-- base_us: Wall time per step and device in the first run, in µs. Of a layer, without those below.
-- new_us: The same in the second run, in µs.
-- status: matched, added or removed. A layer is matched if both runs have ops in or below it.
-- matched_by: What the rows are grouped by, or idle. NULL for one that was added or removed.
-- depth: 1 for an outermost layer, and for any row that is no layer.
-- subtree_base_us: base_us with that of the layers below, in µs.
-- subtree_new_us: new_us with that of the layers below, in µs.
-- subtree_delta_us: subtree_new_us less subtree_base_us.
-- subtree_change_pct: subtree_delta_us as a percentage of subtree_base_us.
-- cause: As in op_diff, if its ops hold most of the change, with that of the layers below.
--
-- reads: _diff_item_causes
CREATE MACRO rollup_diff(base, run, grouped_by) AS TABLE
    WITH totals AS (
        SELECT
            CASE grouped_by
                WHEN 'scope'
                    THEN coalesce(
                            nullif(
                                concat_ws('/', nullif(layer, '(top level)'), collective), ''
                            ),
                            layer
                        )
                WHEN 'type' THEN op_type
                WHEN 'category' THEN category
                WHEN 'class' THEN own_class
                WHEN 'phase' THEN phase
            END AS own_name,
            is_op,
            CASE WHEN grouped_by NOT IN ('class', 'phase') THEN collective END AS collective,
            sum(base_us) AS base_us,
            sum(new_us) AS new_us,
            cause,
            sum(delta_us) AS delta_us,
            max(evidence) AS evidence
        FROM _diff_item_causes(base, run)
        GROUP BY ALL
    ),

    -- A collective gets a row of its own if other work has the same type or category.
    paths AS (
        SELECT
            *,
            CASE
                WHEN grouped_by = 'scope' THEN string_split(own_name, '/')
                WHEN
                    collective IS NOT NULL
                    AND min(coalesce(collective, '')) OVER (PARTITION BY own_name)
                    <> max(collective) OVER (PARTITION BY own_name)
                    THEN [own_name || ' (' || collective || ')']
                ELSE [own_name]
            END AS parts
        FROM totals
    ),

    ancestry AS (
        SELECT *, unnest(generate_series(1, array_length(parts))) AS depth FROM paths
    ),

    causes AS (
        SELECT
            array_to_string(list_slice(parts, 1, depth), '/') AS name,
            is_op,
            cast(depth AS integer) AS level,
            min(CASE WHEN depth = array_length(parts) THEN collective END) AS collective,
            sum(CASE WHEN depth = array_length(parts) THEN base_us END) AS own_base_us,
            sum(CASE WHEN depth = array_length(parts) THEN new_us END) AS own_new_us,
            sum(base_us) AS all_base_us,
            sum(new_us) AS all_new_us,
            cause,
            sum(delta_us) AS cause_us,
            max(evidence) AS evidence
        FROM ancestry
        GROUP BY ALL
    ),

    trees AS (
        SELECT
            name,
            is_op,
            level,
            min(collective) AS collective,
            sum(own_base_us) AS own_base_us,
            sum(own_new_us) AS own_new_us,
            sum(all_base_us) AS all_base_us,
            sum(all_new_us) AS all_new_us,
            max(CASE
                WHEN holds_most THEN { 'us': abs(cause_us), 'cause': cause, 'of': evidence }
            END) AS why
        FROM (
            SELECT
                *,
                cause_us * sign(sum(cause_us) OVER in_row) > abs(sum(cause_us) OVER in_row) / 2
                OR count(*) OVER in_row = 1 AS holds_most
            FROM causes
            WINDOW in_row AS (PARTITION BY name, is_op, level)
        ) AS c
        GROUP BY name, is_op, level
    )

    SELECT
        t.name,
        coalesce(own_base_us, 0) AS base_us,
        coalesce(own_new_us, 0) AS new_us,
        coalesce(own_new_us, 0) - coalesce(own_base_us, 0) AS delta_us,
        100 * (own_new_us / nullif(own_base_us, 0) - 1) AS change_pct,
        CASE
            WHEN all_base_us IS NULL THEN 'added'
            WHEN all_new_us IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        CASE
            WHEN NOT is_op THEN 'idle'
            WHEN all_base_us IS NOT NULL AND all_new_us IS NOT NULL THEN grouped_by
        END AS matched_by,
        collective,
        level AS depth,
        coalesce(all_base_us, 0) AS subtree_base_us,
        coalesce(all_new_us, 0) AS subtree_new_us,
        coalesce(all_new_us, 0) - coalesce(all_base_us, 0) AS subtree_delta_us,
        100 * (all_new_us / nullif(all_base_us, 0) - 1) AS subtree_change_pct,
        t.why.cause,
        coalesce(t.why.of.detail, 'no one cause holds most of it') AS detail
    FROM trees AS t;
