-- The items of a diff, each with the cause of its row. A row is judged by its matmuls, convolutions
-- and attention if it has any, as those stay what they are however the rest is fused.
CREATE MACRO _row_causes(base, run) AS TABLE
    WITH items AS (
        SELECT * FROM _diff_rows(base, run)
    ),

    -- Joined to the runs first, so that the scan skips all others.
    work AS (
        SELECT o.*
        FROM _ops AS o
        INNER JOIN _runs AS r ON o.run_id = r.run_id
        WHERE r.run_id IN (base, run) OR r.name IN (base, run)
    ),

    ops AS (
        SELECT
            i.row_id, i.is_new, i.matched_by, i.collective, i.own_layer, i.calls,
            o.op_class, o.dtype, o.dtype_bits, o.work_shape, o.operand_shapes, o.size_key,
            o.user_source, o.group_size, o.async_part, o.work_flops, o.payload_bytes,
            regexp_extract(o.hlo_op, '^[^.]*') AS family,
            coalesce(o.work_flops, 0) + coalesce(o.work_bytes, 0) AS weight,
            coalesce(array_to_string(o.member_keys, ' '), o.layer_key) AS members,
            coalesce(array_length(o.member_keys), 1) AS member_count,
            coalesce(o.op_class IN ('matmul', 'convolution', 'attention'), FALSE) AS is_heavy,
            CASE WHEN regexp_matches(o.dtype, '^(bf|f|c)\d') THEN o.dtype_bits END AS float_bits
        FROM items AS i
        INNER JOIN work AS o ON i.run_id = o.run_id AND i.op_id = o.op_id
    ),

    widths AS (
        SELECT
            *,
            max(CASE WHEN NOT is_new THEN float_bits END) OVER same_layer AS layer_base_bits,
            max(CASE WHEN is_new THEN float_bits END) OVER same_layer AS layer_new_bits,
            max(is_heavy) OVER (PARTITION BY row_id, is_new) AS has_heavy
        FROM ops
        WINDOW same_layer AS (PARTITION BY own_layer)
    ),

    main AS (
        SELECT
            *,
            min(is_new) OVER same_dtype = max(is_new) OVER same_dtype AS has_own_dtype,
            min(is_new) OVER same_size = max(is_new) OVER same_size AS has_own_size
        FROM widths
        WHERE is_heavy = has_heavy
        WINDOW
            same_dtype AS (PARTITION BY row_id, dtype),
            same_size AS (PARTITION BY row_id, size_key)
    ),

    -- The instruction that stands for a side is the largest of those that the other side lacks.
    ranked AS (
        SELECT
            *,
            row_number() OVER (
                PARTITION BY row_id, is_new
                ORDER BY
                    has_own_dtype DESC, has_own_size DESC, weight DESC, family ASC, work_shape ASC,
                    user_source ASC, operand_shapes ASC, op_class ASC
            ) = 1 AS stands_for_side
        FROM main
    ),

    sides AS (
        SELECT
            row_id,
            is_new,
            min(matched_by) AS matched_by,
            min(collective) AS collective,
            bool_or(is_heavy) AS is_heavy,
            bool_or(has_own_dtype) AS has_own_dtype,
            bool_or(has_own_size) AS has_own_size,
            bool_and(has_own_size) AS shares_no_size,
            count(size_key) = count(*) AS is_known,
            max(float_bits) AS float_bits,
            max(CASE WHEN is_new THEN layer_base_bits ELSE layer_new_bits END) AS other_layer_bits,
            min(members) || max(members) AS members,
            max(member_count) AS member_count,
            sum(CASE WHEN async_part = 'done' THEN 0 ELSE calls END) AS calls,
            sum(work_flops * calls) AS flops,
            sum(payload_bytes * calls) AS bytes,
            max(group_size) AS group_size,
            min(CASE WHEN stands_for_side THEN op_class END) AS op_class,
            min(CASE WHEN stands_for_side THEN work_shape END) AS work_shape,
            min(CASE WHEN stands_for_side THEN operand_shapes END) AS operand_shapes,
            coalesce(min(CASE WHEN stands_for_side THEN user_source END), min(user_source))
                AS user_source
        FROM ranked
        GROUP BY row_id, is_new
    ),

    worded AS (
        SELECT
            *,
            regexp_replace(cast(cast(calls AS decimal(24, 2)) AS varchar), '\.?0{1,2}$', '')
                AS calls_text,
            regexp_extract(operand_shapes, '^([^ ]+ ){0,3}[^ ]*[^ ,]') AS first_operands,
            concat_ws(
                ' ',
                collective,
                'of ' || CASE
                    WHEN bytes >= 1e9
                        THEN cast(cast(bytes / 1e9 AS decimal(24, 2)) AS varchar) || ' GB'
                    WHEN bytes >= 1e6
                        THEN cast(cast(bytes / 1e6 AS decimal(24, 2)) AS varchar) || ' MB'
                    WHEN bytes >= 1e4 THEN cast(cast(bytes / 1e3 AS bigint) AS varchar) || ' kB'
                    ELSE cast(cast(bytes AS bigint) AS varchar) || ' B'
                END,
                'among ' || cast(group_size AS varchar)
            ) AS collective_text
        FROM sides
    ),

    pairs AS (
        SELECT
            coalesce(b.row_id, n.row_id) AS row_id,
            coalesce(n.op_class, b.op_class) AS op_class,
            coalesce(n.user_source, b.user_source) AS user_source,
            coalesce(b.collective, n.collective) IS NOT NULL AS communicates,
            b.row_id IS NULL OR n.row_id IS NULL AS is_unmatched,
            b.is_known AND n.is_known AS is_known,
            b.matched_by = 'op'
            AND (b.members = n.members OR (b.is_heavy AND b.member_count = n.member_count))
                AS is_grouped_alike,
            b.is_heavy AND n.is_heavy AS is_heavy,
            b.is_heavy = n.is_heavy AS is_alike,
            b.has_own_dtype OR n.has_own_dtype AS dtypes_differ,
            b.float_bits <> n.float_bits AS widths_differ,
            b.has_own_size OR n.has_own_size AS sizes_differ,
            b.shares_no_size AND b.matched_by = 'op' AS shares_no_size,
            coalesce(n.float_bits > n.other_layer_bits, b.float_bits > b.other_layer_bits)
                AS widens_layer,
            abs(n.calls - b.calls) > 0.05 * least(n.calls, b.calls) AS calls_differ,
            n.flops / nullif(b.flops, 0) AS flops_ratio,
            coalesce(abs(n.bytes - b.bytes) > 0.02 * least(n.bytes, b.bytes), FALSE)
            OR b.group_size <> n.group_size AS is_resized,
            coalesce(b.collective_text, 'none') || ' → ' || coalesce(n.collective_text, 'none')
                AS collectives,
            CASE
                WHEN b.work_shape = n.work_shape AND b.first_operands <> n.first_operands
                    THEN b.first_operands || ' → ' || n.first_operands
                WHEN b.work_shape = n.work_shape THEN b.operand_shapes || ' → ' || n.operand_shapes
                ELSE coalesce(b.work_shape, 'none') || ' → ' || coalesce(n.work_shape, 'none')
            END AS shapes,
            coalesce(b.calls_text, '0') || ' → ' || coalesce(n.calls_text, '0') AS calls,
            cast(b.member_count AS varchar) || ' → ' || cast(n.member_count AS varchar) AS members
        FROM (SELECT * FROM worded WHERE NOT is_new) AS b
        FULL JOIN (SELECT * FROM worded WHERE is_new) AS n ON b.row_id = n.row_id
    ),

    -- Ops whose names come about in different ways cannot be told from added and removed ones.
    namings AS (
        SELECT count(*) > 0 AS differ
        FROM (
            SELECT p.key
            FROM _properties AS p
            INNER JOIN run_diff(base, run) AS h ON p.run_id IN (h.base_run_id, h.new_run_id)
            WHERE p.key IN ('framework', 'with_stack') AND h.base_run_id <> h.new_run_id
            GROUP BY p.key
            HAVING count(*) = 1
        ) AS k
    ),

    judged AS (
        SELECT
            *,
            CASE
                WHEN op_class IS NULL OR differ THEN NULL
                WHEN communicates AND (is_unmatched OR is_resized) THEN 'collective'
                WHEN is_unmatched THEN CASE WHEN widens_layer THEN 'dtype' ELSE 'calls' END
                WHEN communicates AND calls_differ THEN 'calls'
                WHEN communicates THEN CASE WHEN is_known THEN 'speed' END
                WHEN
                    is_known AND is_alike AND dtypes_differ
                    AND (is_heavy OR is_grouped_alike OR widths_differ) THEN 'dtype'
                WHEN
                    is_known AND is_alike AND sizes_differ
                    AND (is_heavy OR is_grouped_alike OR shares_no_size) THEN 'shape'
                WHEN calls_differ AND (is_heavy OR is_grouped_alike) THEN 'calls'
                WHEN NOT is_known THEN NULL
                WHEN NOT coalesce(is_grouped_alike, FALSE) THEN 'fusion'
                WHEN is_heavy AND abs(flops_ratio - 1) > 0.05 THEN 'shape'
                ELSE 'speed'
            END AS cause
        FROM pairs
        CROSS JOIN namings
    )

    SELECT
        i.*,
        j.op_class,
        j.user_source,
        CASE
            WHEN i.is_op THEN j.cause
            WHEN i.name = 'IDLE' THEN m.cause
            WHEN i.name = '(compilation)' THEN 'compile'
        END AS cause,
        CASE
            WHEN NOT i.is_op
                THEN CASE i.name
                        WHEN 'IDLE' THEN coalesce(m.detail, 'what the host did is not known')
                        WHEN '(compilation)' THEN 'a function is compiled again and again'
                        ELSE 'this time is in no op of a step'
                    END
            WHEN j.cause = 'collective' THEN j.collectives
            WHEN j.cause = 'shape' AND j.is_heavy AND abs(j.flops_ratio - 1) > 0.05
                THEN j.shapes || ', '
                    || cast(cast(least(j.flops_ratio, 1e20) AS decimal(24, 2)) AS varchar)
                    || ' times the FLOPs'
            WHEN j.cause IN ('dtype', 'shape') THEN j.shapes
            WHEN j.cause = 'calls' THEN j.calls || ' executions'
            WHEN j.cause = 'fusion'
                THEN j.calls || ' executions, of up to ' || j.members || ' fused ops'
            WHEN j.cause = 'speed' THEN 'the same work'
            WHEN j.differ THEN 'the runs name their ops differently'
            ELSE 'its work is not known'
        END AS detail
    FROM items AS i
    LEFT JOIN judged AS j ON i.row_id = j.row_id
    LEFT JOIN _idle_mover(base, run) AS m ON NOT i.is_op;
