-- The items of a diff, each with the row that it ends up in. Ops that only one run has are matched
-- by layer, then by category.
CREATE MACRO _diff_rows(base, run) AS TABLE
    WITH items AS (
        SELECT * FROM _matched_ops(base, run)
    ),

    heads AS (
        SELECT
            *,
            layer_key = row_key AS is_head,
            min(CASE WHEN layer_key = row_key THEN layer END) OVER same_row AS head_layer,
            sum(time_us) OVER (PARTITION BY arena, row_key, is_new) AS side_us
        FROM items
        WINDOW same_row AS (PARTITION BY arena, row_key)
    ),

    -- A row is named after its op: by its key if the op has several paths, and together with what
    -- it took in from another layer, if that is much.
    ops AS (
        SELECT
            arena,
            row_key,
            bool_and(is_op) AS is_op,
            concat_ws(
                ' + ',
                CASE
                    WHEN count(DISTINCT CASE WHEN is_head THEN op_key END) <> 1 THEN row_key
                    ELSE coalesce(
                            min(CASE WHEN is_head AND is_new THEN op_name END),
                            min(CASE WHEN is_head THEN op_name END)
                        )
                END,
                min(CASE WHEN layer <> head_layer AND time_us > 0.2 * side_us THEN layer_key END)
            ) AS op_name,
            coalesce(
                min(CASE WHEN is_head AND is_new THEN scope END),
                min(CASE WHEN is_head THEN scope END),
                min(scope)
            ) AS scope,
            coalesce(min(head_layer), min(layer)) AS layer,
            NOT bool_and(is_head) AS is_fused,
            bool_and(is_op) AND min(is_new) = max(is_new) AS is_unmatched,
            CASE WHEN NOT max(is_new) THEN sum(time_us) END AS gone_us,
            CASE WHEN min(is_new) THEN sum(time_us) END AS come_us,
            coalesce(sum(new_us), 0) - coalesce(sum(base_us), 0) AS delta_us
        FROM heads
        GROUP BY arena, row_key
    ),

    leftovers AS (
        SELECT
            *,
            coalesce(sum(gone_us) OVER in_layer, 0) AS layer_gone_us,
            coalesce(sum(come_us) OVER in_layer, 0) AS layer_come_us
        FROM ops
        WINDOW in_layer AS (PARTITION BY arena, layer)
    ),

    opposed AS (
        SELECT
            *,
            NOT is_unmatched AND delta_us * (layer_come_us - layer_gone_us) < -1e-12 AS is_opposed
        FROM leftovers
    ),

    -- A layer's unmatched ops are taken together if both runs have some. They also take in the ops
    -- that moved the other way, if those cancel them: that is time changing its name.
    layered AS (
        SELECT
            *,
            is_op AND CASE
                WHEN
                    abs(
                        layer_come_us - layer_gone_us
                        + sum(CASE WHEN is_opposed THEN delta_us ELSE 0 END)
                            OVER (PARTITION BY arena, layer)
                    )
                    < CASE WHEN layer = '(top level)' THEN 0.02 ELSE 0.2 END
                    * greatest(layer_come_us, layer_gone_us)
                    THEN is_unmatched OR is_opposed
                ELSE
                    is_unmatched AND layer_gone_us > 0 AND layer_come_us > 0
                    AND layer <> '(top level)'
            END AS is_by_layer
        FROM opposed
    ),

    ancestry AS (
        SELECT
            arena, row_key, gone_us, come_us, string_split(layer, '/') AS parts,
            unnest(generate_series(1, array_length(string_split(layer, '/')))) AS depth
        FROM layered
        WHERE is_unmatched AND NOT is_by_layer AND layer <> '(top level)'
    ),

    -- The others meet in the deepest layer under which the other run has about as much left over.
    -- Something much larger than all that it could have replaced is new.
    meetings AS (
        SELECT arena, row_key, max(ancestor) AS ancestor
        FROM (
            SELECT *
            FROM (
                SELECT *, array_to_string(list_slice(parts, 1, depth), '/') AS ancestor
                FROM ancestry
            ) AS a
            WINDOW below AS (PARTITION BY arena, ancestor)
            QUALIFY sum(come_us) OVER below / nullif(sum(gone_us) OVER below, 0) BETWEEN 0.1 AND 10
        ) AS m
        GROUP BY arena, row_key
    ),

    met AS (
        SELECT
            l.*,
            CASE
                WHEN l.is_by_layer THEN l.layer
                WHEN count(l.gone_us) OVER there > 0 AND count(l.come_us) OVER there > 0
                    THEN m.ancestor
            END AS met_in
        FROM layered AS l
        LEFT JOIN meetings AS m ON l.arena = m.arena AND l.row_key = m.row_key
        WINDOW there AS (PARTITION BY l.arena, m.ancestor)
    ),

    -- Each instruction goes by its own category, as an op's may differ.
    categorised AS (
        SELECT
            i.is_new, i.arena, i.program, i.inputs, i.category, i.collective, i.base_us, i.new_us,
            i.run_id, i.op_id, i.calls, i.op_type, i.program_number, i.layer AS own_layer,
            i.own_class,
            m.row_key, m.is_op, m.op_name, m.scope, m.layer, m.is_fused, m.is_unmatched, m.met_in,
            m.is_unmatched AND m.met_in IS NULL AND coalesce(
                sum(i.new_us) OVER alike / nullif(sum(i.base_us) OVER alike, 0) BETWEEN 0.1 AND 10,
                FALSE
            ) AS is_by_category
        FROM items AS i
        INNER JOIN met AS m ON i.arena = m.arena AND i.row_key = m.row_key
        WINDOW alike AS (PARTITION BY i.arena, i.category, m.is_unmatched AND m.met_in IS NULL)
    ),

    named AS (
        SELECT
            is_new, arena, program, inputs, category, collective, base_us, new_us,
            is_op, run_id, op_id, calls, op_type, program_number, own_layer, own_class,
            CASE
                WHEN met_in IS NOT NULL THEN concat_ws('/', met_in, collective)
                WHEN is_by_category THEN category
                ELSE op_name
            END AS name,
            CASE
                WHEN NOT is_op THEN 'idle'
                WHEN met_in IS NOT NULL THEN 'scope'
                WHEN is_by_category THEN 'category'
                WHEN is_unmatched THEN NULL
                WHEN is_fused THEN 'fusion'
                ELSE 'op'
            END AS matched_by,
            CASE WHEN NOT is_by_category THEN coalesce(met_in, scope) END AS scope,
            CASE WHEN NOT is_by_category THEN coalesce(met_in, layer) END AS layer
        FROM categorised
    )

    SELECT *, dense_rank() OVER (ORDER BY arena, name, matched_by, scope, layer) AS row_id
    FROM named;
