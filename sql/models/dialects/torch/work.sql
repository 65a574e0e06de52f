-- One row per kind of operator, with the work of one call. docs/pytorch.md has the formulas.
--
-- reads: torch.operands
CREATE TABLE torch.work AS
WITH formulas AS (
    SELECT
        *,
        CASE
            WHEN NOT is_aten OR has_lists OR is_sparse THEN NULL
            WHEN operator IN ('mm', 'bmm', 'mv', 'dot', 'scaled_mm', 'int_mm') THEN 'product'
            WHEN operator IN ('addmm', 'baddbmm', 'addmv', 'addmm_activation') THEN 'product'
            WHEN operator IN ('convolution_backward', 'slow_conv2d_backward') THEN 'gradients'
            WHEN regexp_full_match(
                    operator,
                    '((cudnn|miopen|mkldnn)_)?(depthwise_)?convolution(_transpose)?'
                    || '|thnn_conv2d|slow_conv2d_forward|conv_depthwise2d'
                ) THEN 'convolution'
            WHEN regexp_matches(operator, '(flash|efficient|cudnn)_attention') THEN 'attention'
            WHEN operator IN ('copy', 'fill', 'zero') THEN 'write'
            WHEN operator IN ('sum', 'mean', 'amax', 'amin', 'all', 'any') THEN 'reduction'
            WHEN op_class = 'elementwise' THEN 'elementwise'
        END AS formula,
        contains(operator, 'backward') AS is_gradient,
        -- A bias or a gradient comes before the two that are multiplied.
        CASE
            WHEN formula = 'product' AND contains(operator, 'add') THEN 2
            WHEN formula IN ('gradients', 'attention') AND is_gradient THEN 2
            ELSE 1
        END AS place,
        operands[place] AS lhs,
        operands[place + 1] AS rhs,
        sizes_of(lhs) AS a,
        sizes_of(rhs) AS b,
        list_filter(scalars, LAMBDA each: each <> '') AS given,
        list_transform(operands, LAMBDA each: sizes_of(each)) AS all_sizes
    FROM torch.operands
),

settings AS (
    SELECT
        *,
        CASE
            WHEN operator = 'convolution' THEN [1, 2, 3]
            WHEN contains(operator, '2d') THEN [2, 3, 4]
            ELSE [2, 1, 3]
        END AS places,
        numbers_in(given[places[1]]) AS strides,
        numbers_in(given[places[2]]) AS paddings,
        numbers_in(coalesce(given[places[3]], '1')) AS dilations,
        if(
            starts_with(operator, 'convolution'),
            given[if(is_gradient, 5, 4)] = 'True',
            contains(operator, 'transpose')
        ) AS is_transposed,
        given[list_position(list_transform(given, LAMBDA each: contains(each, '.')), TRUE) + 1]
        NOT IN ('False', '0') AS is_causal,
        if(starts_with(operator, 'scaled_dot'), 3, 2) AS sequence_axis,
        list_max(list_transform(all_sizes, LAMBDA each: len(each))) AS rank,
        -- One more operand than the operator takes is where its result goes.
        CASE
            WHEN regexp_matches(operator, '^(where|addc|lerp)') THEN 3
            WHEN regexp_matches(operator, '^(add|r?sub|mul|div|pow|m..imum|logical)|backward')
                THEN 2
            WHEN operator IN ('eq', 'ne', 'lt', 'le', 'gt', 'ge') THEN 2
            ELSE 1
        END AS arity,
        len(list_filter(string_split(given[-1], ',')[:2], LAMBDA m: m LIKE '%True%'))
            AS gradient_count,
        list_transform(operands, LAMBDA each: {
            'is_float': regexp_matches(each, '^(bf|f|c)'),
            'has_rank': NOT contains(each, '[]'),
            'bits': bits_of(dtype_of(each)),
            'dtype': dtype_of(each)
        }) AS widths
    FROM formulas
),

results AS (
    SELECT
        *,
        CASE
            WHEN formula = 'product' AND a[-1] = coalesce(b[-2], b[1])
                THEN a[:-2] || if(len(b) > 1, b[-1:], [])
            WHEN formula = 'convolution' AND NOT is_transposed
                THEN [a[1], b[1]] || list_transform(
                        generate_series(1, len(a) - 2),
                        LAMBDA i: floor(
                            (
                                a[i + 2] + 2 * coalesce(paddings[i], paddings[1])
                                - coalesce(dilations[i], dilations[1]) * (b[i + 2] - 1) - 1
                            ) / coalesce(strides[i], strides[1])
                        ) + 1
                    )
            WHEN formula IN ('write', 'attention') THEN a
            WHEN formula = 'elementwise' THEN list_transform(
                    generate_series(-rank, -1),
                    LAMBDA i: list_max(list_transform(all_sizes, LAMBDA each: each[i]))
                )
        END AS sizes,
        CASE
            WHEN formula = 'elementwise' AND NOT is_in_place THEN list_max(widths)['dtype']
            ELSE dtype_of(lhs)
        END AS dtype,
        if(
            len(sizes) = list_count(sizes) AND coalesce(list_min(sizes), 0) BETWEEN 0 AND 1e18
            AND coalesce(list_max(sizes), 0) < 1e18,
            if(operator IN ('eq', 'ne', 'lt', 'le', 'gt', 'ge'), 'pred', dtype)
            || '[' || array_to_string(try_cast(sizes AS BIGINT[]), ',') || ']',
            NULL
        ) AS shape,
        op_class IN ('matmul', 'convolution', 'attention') AND rhs IS NOT NULL AS multiplies
    FROM settings
)

SELECT
    kind_id,
    op_class,
    formula,
    operands,
    shape,
    dtype,
    CASE
        WHEN multiplies THEN lhs || ' × ' || rhs
        WHEN has_lists THEN if(length(all_dims) > 100, all_dims[:99] || '…', all_dims)
        ELSE coalesce(shape, lhs)
    END AS work_shape,
    CASE
        WHEN formula IS NULL THEN all_dims
        WHEN multiplies THEN sorted_sizes(a || b)
        WHEN lhs IS NOT NULL THEN product_of(coalesce(sizes, a))::VARCHAR
    END AS size_key,
    CASE
        WHEN lhs IS NULL THEN NULL
        WHEN formula = 'product' AND shape IS NOT NULL THEN 2 * product_of(sizes) * a[-1]
        WHEN is_transposed AND formula = 'convolution' THEN 2 * product_of(a) * product_of(b[2:])
        WHEN formula = 'convolution' AND shape IS NOT NULL
            THEN 2 * product_of(sizes) * product_of(b[2:])
        WHEN formula = 'gradients'
            THEN 2 * product_of(if(is_transposed, a, all_sizes[1])) * product_of(b[2:])
                * gradient_count
        WHEN formula = 'attention' AND len(a) = 4
            THEN 2 * product_of(a[:3]) * b[sequence_axis] * (a[4] + all_sizes[place + 2][4])
                * if(is_gradient, 2.5, 1)
                * CASE
                    WHEN NOT is_causal THEN 1
                    WHEN is_causal AND a[sequence_axis] = b[sequence_axis] THEN 0.5
                END
        WHEN formula = 'reduction' THEN product_of(a)
        WHEN formula = 'elementwise' THEN product_of(sizes)
    END AS flops,
    CASE
        WHEN lhs IS NULL THEN NULL
        WHEN formula = 'product' THEN bytes_of_all(operands[:place + 1]) + bytes_of(shape)
        WHEN formula = 'gradients'
            THEN bytes_of(operands[1]) + bytes_of_all(operands[2:3])
                * gradient_count
        WHEN formula = 'attention'
            THEN bytes_of_all(operands[:place + 2]) * if(is_gradient, 2, 1) + bytes_of(shape)
        WHEN formula IN ('write', 'reduction') THEN bytes_of_all(operands[:2])
        WHEN formula = 'convolution' THEN bytes_of_all(operands) + bytes_of(shape)
        WHEN formula = 'elementwise' THEN bytes_of_all(operands[:arity]) + bytes_of(shape)
    END AS bytes
FROM results;
