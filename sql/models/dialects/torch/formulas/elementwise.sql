-- One row per kind of elementwise operator, plain reduction, copy and fill.
--
-- reads: torch.operands
-- when: FROM torch.operands WHERE operands IS NOT NULL
INSERT INTO torch.formulas BY NAME
WITH settings AS (
    SELECT
        *,
        operator IN ('copy', 'fill', 'zero') AS writes,
        operator IN ('sum', 'mean', 'amax', 'amin', 'all', 'any') AS reduces,
        operator IN ('eq', 'ne', 'lt', 'le', 'gt', 'ge') AS compares,
        list_transform(operands, LAMBDA each: sizes_of(each)) AS all_sizes,
        list_max(list_transform(all_sizes, LAMBDA each: len(each))) AS rank,
        -- An operand beyond this number is the `out` tensor.
        CASE
            WHEN regexp_matches(operator, '^(where|addc|lerp)') THEN 3
            WHEN regexp_matches(operator, '^(add|r?sub|mul|div|pow|m..imum|logical)|backward')
                THEN 2
            WHEN compares OR writes OR reduces THEN 2
            ELSE 1
        END AS arity,
        -- A Python float is recorded as f64[], but promotes an integer tensor only to f32.
        list_transform(operands, LAMBDA each: {
            'is_float': regexp_matches(each, '^(bf|f|c)'),
            'has_rank': NOT contains(each, '[]'),
            'bits': bits_of(dtype_of(each)),
            'dtype': if(each = 'f64[]' AND rank > 0, 'f32', dtype_of(each))
        }) AS widths
    FROM torch.operands
    WHERE
        is_aten AND is_dense AND len(operands) > 0
        AND (writes OR reduces OR op_class = 'elementwise' AND operator NOT IN ('outer', 'kron'))
),

results AS (
    SELECT
        *,
        CASE
            WHEN writes THEN all_sizes[1]
            WHEN NOT reduces THEN list_transform(
                    generate_series(-rank, -1),
                    LAMBDA i: list_max(list_transform(all_sizes, LAMBDA each: each[i]))
                )
        END AS sizes,
        if(writes OR reduces OR is_in_place, dtype_of(operands[1]), list_max(widths)['dtype'])
            AS dtype
    FROM settings
)

SELECT
    kind_id,
    dtype,
    array_shape(if(compares, 'pred', dtype), sizes) AS shape,
    product_of(if(reduces, all_sizes[1], sizes)) AS flops,
    bytes_of_all(operands[:arity]) + if(writes OR reduces, 0, bytes_of(shape)) AS bytes
FROM results;
