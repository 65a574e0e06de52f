-- One row per row of a diff and group of like instructions in it, from both runs. A group has one
-- sort, one set of types and one size. Matmuls, convolutions and attention (`is_product`) are
-- sorted by class, which fusion does not change. Other instructions are sorted by the ops fused
-- into them. A diff row that is not an op has one empty group. The first group of each row carries
-- `diff_row`.
--
-- reads: _diff_rows, _diff_sides, _ops_per_step
CREATE MACRO _work_groups(base, run) AS TABLE
    WITH diff_rows AS (
        SELECT * FROM _diff_rows(base, run)
    ),

    items AS (
        SELECT row_id, unnest(item_ids) AS item_id
        FROM (SELECT row_id, unnest(item_ids) AS item_ids FROM diff_rows) AS o
    ),

    ops AS (
        SELECT
            i.row_id, i.item_id, s.is_new, o.op_class, o.dtype, o.work_shape, o.operand_shapes,
            o.size_key, o.group_size, o.wait_share, o.wait_cause, o.wait_name, o.payload_bytes,
            o.work_flops, o.user_source, o.fused_layer,
            o.program IS NOT NULL AS is_compiled,
            o.member_keys IS NOT NULL OR o.opcode <> 'fusion' AS has_members,
            CASE
                WHEN o.async_part = 'done' THEN 0
                WHEN s.basis = 'capture' THEN o.executions
                ELSE coalesce(o.per_step_calls, 0)
            END AS calls,
            CASE s.basis WHEN 'capture' THEN o.wall_ps ELSE o.per_step_ps END / 1e6 AS time_us,
            coalesce(o.work_flops, 0) + coalesce(o.work_bytes, 0) AS weight,
            coalesce(array_length(o.member_keys), 1) AS member_count,
            CASE
                WHEN array_length(o.member_keys) > 1
                    THEN regexp_replace(array_to_string(o.member_keys, ';'), '[^;]*/', '', 'g')
                ELSE coalesce(o.display_type, o.op_type)
            END AS members,
            coalesce(o.op_class IN ('matmul', 'convolution', 'attention'), FALSE) AS is_product
        FROM _ops_per_step AS o
        INNER JOIN _diff_sides(base, run) AS s ON o.run_id = s.run_id
        INNER JOIN items AS i ON 2 * o.op_id + CASE WHEN s.is_new THEN 1 ELSE 0 END = i.item_id
    ),

    sorted AS (
        SELECT
            *,
            CASE WHEN is_product OR op_class = 'communication' THEN op_class ELSE members END
                AS sort,
            CASE
                WHEN is_product
                    THEN array_to_string(list_sort(list_distinct(
                            regexp_extract_all(concat(work_shape, ' ', dtype, '['), '(\w+)\[', 1)
                        )), ' ')
                ELSE dtype
            END AS types,
            CASE WHEN is_product THEN work_flops END AS product_flops,
            {
                'weight': coalesce(CASE WHEN is_product THEN work_flops END, weight),
                'order': -item_id,
                'shape': work_shape,
                'operands': operand_shapes,
                'user_source': CASE WHEN is_product OR fused_layer IS NULL THEN user_source END,
                'fused_layer': CASE WHEN NOT is_product THEN fused_layer END
            } AS example
        FROM ops
    ),

    work AS (
        SELECT
            row_id, op_class, is_product, sort, types, size_key, product_flops,
            sum(CASE WHEN NOT is_new THEN calls ELSE 0 END) AS base_calls,
            sum(CASE WHEN is_new THEN calls ELSE 0 END) AS new_calls,
            sum(CASE WHEN NOT is_new THEN time_us ELSE 0 END) AS base_us,
            sum(CASE WHEN is_new THEN time_us ELSE 0 END) AS new_us,
            count(CASE WHEN is_new THEN 1 END) = count(*) / 2 AS keeps_instructions,
            bool_or(is_compiled) AS is_compiled,
            bool_or(has_members) AS has_members,
            max(weight) AS weight,
            max(CASE WHEN NOT is_new THEN member_count END) AS base_members,
            max(CASE WHEN is_new THEN member_count END) AS new_members,
            sum(CASE WHEN NOT is_new THEN payload_bytes * calls END) AS base_bytes,
            sum(CASE WHEN is_new THEN payload_bytes * calls END) AS new_bytes,
            max(CASE WHEN NOT is_new THEN group_size END) AS base_group_size,
            max(CASE WHEN is_new THEN group_size END) AS new_group_size,
            sum(CASE WHEN NOT is_new THEN wait_share * time_us END) AS base_wait_us,
            sum(CASE WHEN is_new THEN wait_share * time_us END) AS new_wait_us,
            sum(CASE WHEN NOT is_new AND wait_share IS NOT NULL THEN time_us END) AS base_split_us,
            sum(CASE WHEN is_new AND wait_share IS NOT NULL THEN time_us END) AS new_split_us,
            max(CASE
                WHEN wait_share > 0
                    THEN { 'us': wait_share * time_us, 'cause': wait_cause, 'name': wait_name }
            END) AS longest_wait,
            max(example) AS example,
            min(item_id) AS first_item
        FROM sorted
        GROUP BY row_id, op_class, is_product, sort, types, size_key, product_flops
    )

    SELECT
        r.row_id,
        concat_ws(' ', r.program, r.inputs, nullif(r.layer, '(top level)')) AS place,
        r.layer <> '(top level)' AS is_in_layer,
        w.* EXCLUDE (row_id),
        CASE
            WHEN coalesce(w.first_item = r.row_id, TRUE) THEN {
                    'name': r.name, 'matched_by': r.matched_by, 'scope': r.scope, 'layer': r.layer,
                    'is_op': r.is_op, 'collective': r.collective, 'item_ids': r.item_ids,
                    'base_us': r.base_us,
                    'new_us': r.new_us,
                    'program': r.program,
                    'inputs': r.inputs,
                    'category': r.category
                }
        END AS diff_row
    FROM diff_rows AS r
    LEFT JOIN work AS w ON r.row_id = w.row_id;
