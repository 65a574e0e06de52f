-- One row per op of a diff: the items of both runs that have the same name. `row_key` is the diff
-- row that it goes to, by its name or its fusion. Ops match only within a `match_group`: one
-- program's compute, or one kind of its collectives. Kernels in a graph may have no op name. If one
-- run has far more of those in a class, the whole class becomes one op, of the category (any).
--
-- reads: _diff_items, _diff_sides, _model_warnings, _program_pairs
CREATE MACRO _matched_ops(base, run) AS TABLE
    WITH programs AS (
        SELECT
            is_new,
            program,
            program_number,
            CASE WHEN matched_by <> 'name' THEN inputs END AS inputs,
            -- Unmatched programs are pooled by name. If one run has no programs, all ops are
            -- pooled.
            CASE
                WHEN min(is_new) OVER () = max(is_new) OVER () THEN NULL
                WHEN matched_by IS NULL THEN program
                ELSE cast(pair_key AS varchar)
            END AS owner
        FROM _program_pairs(base, run)
    ),

    hidden AS (
        SELECT
            own_class,
            sum(CASE WHEN category = 'unattributed' THEN time_us ELSE 0 END)
            / nullif(sum(time_us), 0) AS share
        FROM _diff_items(base, run)
        WHERE is_op AND collective IS NULL AND EXISTS (
                SELECT 1
                FROM _model_warnings AS w
                INNER JOIN _diff_sides(base, run) AS s ON w.run_id = s.run_id
                WHERE w.code IN ('graph_replay', 'cuda_graphs')
            )
        GROUP BY own_class, is_new
    ),

    pooled AS (
        SELECT own_class AS name, '(top level)' AS layer, '(any)' AS category
        FROM hidden
        GROUP BY own_class
        HAVING max(share) - min(share) > 0.1
    ),

    items AS (
        SELECT
            i.is_new, i.is_op, i.collective, i.item_id, i.base_us, i.new_us, i.program,
            coalesce(c.name, i.layer_key) AS layer_key,
            coalesce(c.name, i.op_key) AS op_key,
            coalesce(c.name, i.op_name) AS op_name,
            coalesce(c.layer, i.scope) AS scope,
            coalesce(c.layer, i.layer) AS layer,
            coalesce(c.category, i.category) AS category,
            p.inputs,
            concat_ws(
                '/', CASE WHEN i.is_op THEN p.owner ELSE '(no op)' END, coalesce(i.collective, '')
            ) AS match_group
        FROM _diff_items(base, run) AS i
        LEFT JOIN programs AS p
            ON i.is_new = p.is_new AND i.program = p.program AND i.program_number = p.program_number
        LEFT JOIN pooled AS c ON i.own_class = c.name AND i.is_op
    ),

    ops AS (
        SELECT
            match_group, is_op, collective, layer_key, op_key, op_name, scope, layer, category,
            min(item_id) AS first_item,
            list(item_id) AS item_ids,
            sum(base_us) AS base_us,
            sum(new_us) AS new_us,
            max(base_us) AS longest_base_us,
            max(new_us) AS longest_new_us,
            min(CASE WHEN NOT is_new THEN program END) AS base_program,
            min(CASE WHEN is_new THEN program END) AS new_program,
            min(CASE WHEN NOT is_new THEN inputs END) AS base_inputs,
            min(CASE WHEN is_new THEN inputs END) AS new_inputs
        FROM items
        GROUP BY match_group, is_op, collective, layer_key, op_key, op_name, scope, layer, category
    ),

    unmatched_keys AS (
        SELECT match_group, layer_key, count(base_us) = 0 AS is_new
        FROM ops
        GROUP BY match_group, layer_key
        HAVING count(base_us) = 0 OR count(new_us) = 0
    ),

    -- Reading the items again is cheaper than keeping them, and is skipped if every key is in both
    -- runs.
    members AS (
        SELECT
            i.is_new, i.layer_key, i.time_us,
            concat_ws('/', p.owner, coalesce(i.collective, '')) AS match_group,
            unnest(i.member_keys) AS member_key
        FROM _diff_items(base, run) AS i
        LEFT JOIN programs AS p
            ON i.is_new = p.is_new AND i.program = p.program AND i.program_number = p.program_number
    ),

    -- An op that only one run has joins the fusion that holds it in the other.
    fusions AS (
        SELECT k.match_group, k.layer_key, m.layer_key AS fusion_key
        FROM members AS m
        INNER JOIN unmatched_keys AS k
            ON m.match_group = k.match_group AND m.member_key = k.layer_key
        WHERE m.is_new <> k.is_new AND m.layer_key <> k.layer_key
        QUALIFY row_number() OVER (
                PARTITION BY k.match_group, k.layer_key ORDER BY m.time_us DESC, m.layer_key ASC
            ) = 1
    ),

    moves AS (
        SELECT
            h.match_group,
            h.layer_key,
            CASE
                WHEN outer_fusion.fusion_key = h.layer_key THEN least(h.layer_key, h.fusion_key)
                ELSE coalesce(outer_fusion.fusion_key, h.fusion_key)
            END AS row_key
        FROM fusions AS h
        LEFT JOIN fusions AS outer_fusion
            ON h.match_group = outer_fusion.match_group AND h.fusion_key = outer_fusion.layer_key
    )

    SELECT o.*, coalesce(m.row_key, o.layer_key) AS row_key
    FROM ops AS o
    LEFT JOIN moves AS m ON o.match_group = m.match_group AND o.layer_key = m.layer_key;
