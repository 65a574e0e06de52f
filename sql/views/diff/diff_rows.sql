-- One row per row of a diff, with a list of item ids for each of its ops. Ops that only one run has
-- are matched by layer, then by category.
--
-- reads: _named_ops
CREATE MACRO _diff_rows(base, run) AS TABLE
    WITH ops AS (
        SELECT * FROM _named_ops(base, run)
    ),

    changed_layers AS (
        SELECT
            match_group,
            layer,
            coalesce(sum(base_us), 0) AS layer_removed_us,
            coalesce(sum(new_us), 0) AS layer_added_us
        FROM ops
        WHERE is_unmatched
        GROUP BY match_group, layer
    ),

    -- The unmatched ops, and the matched ops of their layer whose time moved the opposite way.
    leftovers AS (
        SELECT
            o.first_item, o.match_group, o.layer, o.category, o.base_us, o.new_us, o.is_unmatched,
            l.layer_removed_us, l.layer_added_us,
            coalesce(o.new_us, 0) - coalesce(o.base_us, 0) AS delta_us
        FROM ops AS o
        INNER JOIN changed_layers AS l
            ON o.match_group = l.match_group AND o.layer IS NOT DISTINCT FROM l.layer
        WHERE
            o.category IS DISTINCT FROM '(any)'
            AND (
                o.is_unmatched OR o.row_delta_us * (l.layer_added_us - l.layer_removed_us) < -1e-12
            )
    ),

    -- A layer's unmatched ops become one row if both runs have some. Ops that moved the opposite
    -- way join that row if the changes cancel, as the time then only went to another name.
    layered AS (
        SELECT
            *,
            CASE
                WHEN
                    abs(sum(delta_us) OVER (PARTITION BY match_group, layer))
                    < CASE WHEN layer = '(top level)' THEN 0.02 ELSE 0.2 END
                    * greatest(layer_added_us, layer_removed_us)
                    THEN TRUE
                ELSE
                    is_unmatched AND layer_removed_us > 0 AND layer_added_us > 0
                    AND layer <> '(top level)'
            END AS is_by_layer
        FROM leftovers
    ),

    -- Each layer's remaining unmatched ops are treated as one.
    unmatched_layers AS (
        SELECT
            match_group, layer, sum(base_us) AS removed_us, sum(new_us) AS added_us,
            string_split(layer, '/') AS parts
        FROM layered
        WHERE is_unmatched AND NOT is_by_layer AND layer <> '(top level)'
        GROUP BY match_group, layer
    ),

    ancestry AS (
        SELECT *, array_to_string(list_slice(parts, 1, depth), '/') AS ancestor
        FROM (
            SELECT *, unnest(generate_series(1, array_length(parts))) AS depth FROM unmatched_layers
        ) AS a
    ),

    -- Such layers are merged into their deepest ancestor under which the added and the removed time
    -- are within ten times of each other. If there is none, their ops really are new or gone.
    common_ancestors AS (
        SELECT match_group, layer, removed_us, added_us, max(ancestor) AS ancestor
        FROM (
            SELECT match_group, layer, removed_us, added_us, ancestor
            FROM ancestry
            WINDOW below AS (PARTITION BY match_group, ancestor)
            QUALIFY sum(added_us) OVER below / nullif(sum(removed_us) OVER below, 0)
                BETWEEN 0.1 AND 10
        ) AS m
        GROUP BY match_group, layer, removed_us, added_us
    ),

    merged_layers AS (
        SELECT match_group, layer, ancestor
        FROM common_ancestors
        WINDOW same_ancestor AS (PARTITION BY match_group, ancestor)
        QUALIFY count(removed_us) OVER same_ancestor > 0 AND count(added_us) OVER same_ancestor > 0
    ),

    merged AS (
        SELECT
            l.first_item, l.match_group, l.category, l.base_us, l.new_us, l.is_unmatched,
            CASE WHEN l.is_by_layer THEN l.layer ELSE m.ancestor END AS merged_into
        FROM layered AS l
        LEFT JOIN merged_layers AS m ON l.match_group = m.match_group AND l.layer = m.layer
        WHERE l.is_unmatched OR l.is_by_layer
    ),

    -- What is still unmatched is grouped by each instruction's own category.
    regrouped AS (
        SELECT first_item, merged_into, is_unmatched AND merged_into IS NULL AS is_by_category
        FROM merged
        WINDOW alike AS (PARTITION BY match_group, category, is_unmatched AND merged_into IS NULL)
        QUALIFY
            merged_into IS NOT NULL
            OR is_unmatched
            AND sum(new_us) OVER alike / nullif(sum(base_us) OVER alike, 0) BETWEEN 0.1 AND 10
    ),

    placed AS (
        SELECT
            o.match_group, o.is_op, o.collective, o.category, o.first_item, o.item_ids, o.base_us,
            o.new_us, o.base_program, o.new_program, o.base_inputs, o.new_inputs,
            CASE
                WHEN r.merged_into IS NOT NULL THEN concat_ws('/', r.merged_into, o.collective)
                WHEN r.is_by_category THEN o.category
                ELSE o.op_name
            END AS name,
            CASE
                WHEN NOT o.is_op THEN 'idle'
                WHEN o.category = '(any)' THEN 'class'
                WHEN r.merged_into IS NOT NULL THEN 'scope'
                WHEN r.is_by_category THEN 'category'
                WHEN o.is_unmatched THEN NULL
                WHEN o.is_fused THEN 'fusion'
                ELSE 'op'
            END AS matched_by,
            CASE WHEN r.first_item IS NULL THEN o.scope ELSE r.merged_into END AS scope,
            CASE WHEN r.first_item IS NULL THEN o.layer ELSE r.merged_into END AS layer
        FROM ops AS o
        LEFT JOIN regrouped AS r ON o.first_item = r.first_item
    )

    SELECT
        name, matched_by, scope, layer, is_op, collective,
        min(first_item) AS row_id,
        list(item_ids) AS item_ids,
        sum(array_length(item_ids)) AS item_count,
        sum(base_us) AS base_us,
        sum(new_us) AS new_us,
        coalesce(min(new_program), min(base_program)) AS program,
        coalesce(min(new_inputs), min(base_inputs)) AS inputs,
        CASE WHEN min(category) = max(category) THEN min(category) END AS category
    FROM placed
    GROUP BY match_group, name, matched_by, scope, layer, is_op, collective;
