-- The ops of a diff, each with the name, scope and layer of the row that its key puts it in.
--
-- reads: _matched_ops
CREATE MACRO _named_ops(base, run) AS TABLE
    WITH ops AS (
        SELECT *, layer_key = row_key AS is_head FROM _matched_ops(base, run)
    ),

    -- Most rows are one op under its own name, and need none of the work below.
    shared_rows AS (
        SELECT match_group, row_key, sum(base_us) AS row_base_us, sum(new_us) AS row_new_us
        FROM ops
        GROUP BY match_group, row_key
        HAVING count(*) > 1 OR NOT bool_and(is_head)
    ),

    grouped_ops AS (
        SELECT
            o.*,
            r.row_base_us,
            r.row_new_us,
            o.longest_base_us > 0.2 * r.row_base_us OR o.longest_new_us > 0.2 * r.row_new_us
                AS is_large,
            min(CASE WHEN o.is_head THEN o.layer END) OVER (PARTITION BY o.match_group, o.row_key)
                AS head_layer
        FROM ops AS o
        INNER JOIN shared_rows AS r ON o.match_group = r.match_group AND o.row_key = r.row_key
    ),

    -- A row takes its op's name, or the op's key if it has several paths. A large part that was
    -- fused in from another layer is added to the name.
    names AS (
        SELECT
            match_group,
            row_key,
            row_base_us,
            row_new_us,
            concat_ws(
                ' + ',
                CASE
                    -- Instructions that differ only in their numbers, such as copy.1 and copy.2.
                    WHEN
                        bool_and(NOT is_head OR starts_with(op_name, op_key || '.'))
                        AND greatest(
                            count(CASE WHEN is_head THEN base_us END),
                            count(CASE WHEN is_head THEN new_us END)
                        ) > 1
                        THEN row_key
                    WHEN
                        min(CASE WHEN is_head THEN op_key END)
                        = max(CASE WHEN is_head THEN op_key END)
                        THEN coalesce(
                                min(CASE WHEN is_head AND new_us IS NOT NULL THEN op_name END),
                                min(CASE WHEN is_head THEN op_name END)
                            )
                    ELSE row_key
                END,
                min(CASE WHEN layer <> head_layer AND is_large THEN layer_key END)
            ) AS op_name,
            coalesce(
                min(CASE WHEN is_head AND new_us IS NOT NULL THEN scope END),
                min(CASE WHEN is_head THEN scope END),
                min(scope)
            ) AS scope,
            coalesce(min(head_layer), min(layer)) AS layer,
            NOT bool_and(is_head) AS is_fused
        FROM grouped_ops
        GROUP BY match_group, row_key, row_base_us, row_new_us
    ),

    named AS (
        SELECT
            o.match_group, o.is_op, o.collective, o.category, o.first_item, o.item_ids, o.base_us,
            o.new_us, o.base_program, o.new_program, o.base_inputs, o.new_inputs,
            coalesce(n.op_name, o.op_name) AS op_name,
            coalesce(n.scope, o.scope) AS scope,
            coalesce(n.layer, o.layer) AS layer,
            coalesce(n.is_fused, FALSE) AS is_fused,
            coalesce(n.row_base_us, o.base_us) AS row_base_us,
            coalesce(n.row_new_us, o.new_us) AS row_new_us
        FROM ops AS o
        LEFT JOIN names AS n ON o.match_group = n.match_group AND o.row_key = n.row_key
    )

    SELECT
        *,
        is_op AND (row_base_us IS NULL OR row_new_us IS NULL) AS is_unmatched,
        row_new_us - row_base_us AS row_delta_us
    FROM named;
