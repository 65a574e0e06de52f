-- One row per kind of matmul. A grouped one shares out one dimension among its groups, so it has
-- as many FLOPs as a single product of those sizes.
--
-- reads: torch.operands
-- when: FROM torch.operands WHERE op_class = 'matmul' AND operands IS NOT NULL
INSERT INTO torch.formulas BY NAME
-- The argument positions of the left operand, and of the result's type.
WITH signatures (operator, place, type_place) AS (
    VALUES
    ('mm', 1, 3), ('bmm', 1, 3), ('mv', 1, NULL), ('dot', 1, NULL), ('int_mm', 1, NULL),
    ('addmm', 2, NULL), ('baddbmm', 2, NULL), ('addbmm', 2, NULL), ('addmv', 2, NULL),
    ('addmm_activation', 2, NULL), ('scaled_mm', 1, 7), ('scaled_mm_v2', 1, 10),
    ('grouped_mm', 1, 5), ('scaled_grouped_mm', 1, 8), ('scaled_grouped_mm_v2', 1, 11),
    ('weight_int8pack_mm', 1, NULL), ('weight_int4pack_mm', 1, NULL),
    ('weight_int4pack_mm_for_cpu', 1, NULL)
),

sized AS (
    SELECT
        *,
        tensors[place] AS lhs,
        tensors[place + 1] AS packed,
        -- In the right operand, 4-bit floats are packed along the rows.
        if(starts_with(packed, 'f4'), rescaled(packed, 2, 0.5), packed) AS rhs,
        sizes_of(lhs) AS a,
        -- Packed int8 weights are transposed. The size of int4 weights is read from their scales.
        CASE
            WHEN contains(operator, 'int8pack') THEN list_reverse(sizes_of(rhs))
            WHEN contains(operator, 'int4pack') THEN [a[-1], sizes_of(tensors[4])[2]]
            ELSE sizes_of(rhs)
        END AS b,
        sizes_of(list_filter(operands, LAMBDA each: starts_with(each, 's32'))[1])[1] AS groups,
        scalar_dtype(scalars[type_place]) AS asked_dtype
    FROM torch.operands
    INNER JOIN signatures USING (operator)
    WHERE is_dense OR ends_with(operator, '_v2')
),

results AS (
    SELECT
        *,
        CASE
            WHEN len(b) = 1 THEN a[:-2]
            WHEN operator = 'addbmm' OR len(a) > len(b) THEN [a[-2], b[-1]]
            WHEN groups IS NOT NULL AND len(b) = 2 THEN [groups, a[1], b[2]]
            ELSE a[:-2] || b[-1:]
        END AS sizes,
        CASE
            WHEN asked_dtype IS NOT NULL THEN asked_dtype
            WHEN operator = 'int_mm' THEN 's32'
            WHEN NOT starts_with(operator, 'scaled') THEN dtype_of(lhs)
            WHEN scalars IS NULL THEN NULL
            ELSE if(contains(operator, 'grouped'), 'bf16', dtype_of(lhs))
        END AS result_dtype
    FROM sized
)

SELECT
    kind_id,
    lhs,
    rhs,
    CASE
        WHEN a[-1] = coalesce(b[-2], b[1])
            THEN 2 * product_of(if(len(a) = 3 AND len(b) = 2, a[2:], a)) * if(len(b) > 1, b[-1], 1)
    END AS flops,
    if(flops IS NULL, NULL, array_shape(result_dtype, sizes)) AS shape,
    -- With no more rows than groups, some groups' weights may go unread, so bytes are unknown.
    CASE
        WHEN len(a) > len(b) - 1 OR a[1] > b[1] THEN bytes_of(shape) + bytes_of_all(list_filter(
                if(operator IN ('mm', 'bmm') OR place = 2, operands[:place + 1], operands),
                LAMBDA each: NOT ends_with(each, '[]')
            ))
    END AS bytes
FROM results;
