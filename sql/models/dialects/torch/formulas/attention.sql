-- One row per kind of fused attention. Its FLOPs count the query-key pairs that its mask allows. An
-- s32 operand holds the lengths of packed sequences. A trace lacks those, so the work is unknown.
--
-- reads: torch.operands
-- when: FROM torch.operands WHERE op_class = 'attention' AND operands IS NOT NULL
INSERT INTO torch.formulas BY NAME
-- `axis` is the sequence axis, and `window_offset` how many arguments after the causal flag the
-- window comes. FlashAttention aligns a causal mask with the last key, and the others with the
-- first.
WITH signatures (operator, axis, window_offset, is_flash) AS (
    VALUES
    ('flash_attention_forward', 2, 3, TRUE),
    ('flash_attention_backward', 2, 4, TRUE),
    ('flash_attn::_flash_attn_forward', 2, 1, TRUE),
    ('flash_attn::_flash_attn_backward', 2, 1, TRUE),
    ('efficient_attention_forward', 2, 4, FALSE),
    ('efficient_attention_backward', 2, 4, FALSE),
    ('cudnn_attention_forward', 3, NULL, FALSE),
    ('cudnn_attention_backward', 3, NULL, FALSE),
    ('scaled_dot_product_cudnn_attention', 3, NULL, FALSE),
    ('scaled_dot_product_cudnn_attention_backward', 3, NULL, FALSE),
    ('scaled_dot_product_efficient_attention', 3, NULL, FALSE),
    ('scaled_dot_product_efficient_attention_backward', 3, NULL, FALSE),
    ('scaled_dot_product_flash_attention', 3, NULL, TRUE),
    ('scaled_dot_product_flash_attention_backward', 3, NULL, TRUE),
    ('scaled_dot_product_flash_attention_for_cpu', 3, NULL, FALSE),
    ('scaled_dot_product_flash_attention_for_cpu_backward', 3, NULL, FALSE)
),

settings AS (
    SELECT
        *,
        contains(operator, 'backward') AS is_gradient,
        if(is_gradient, 2, 1) AS place,
        sizes_of(tensors[place]) AS q,
        sizes_of(tensors[place + 1]) AS k,
        sizes_of(tensors[place + 2]) AS v,
        q[axis] AS queries,
        k[axis] AS keys,
        len(q) <> 4 OR len(list_filter(
            operands, LAMBDA each: starts_with(each, 's32') AND product_of(sizes_of(each)) > 0
        )) > 0 AS is_packed,
        -- In every version the mask is the first flag after the dropout, which is the first float.
        -- The efficient kernels give the mask as a number, and the forward one has its window last.
        starts_with(operator, 'efficient') AS numbers_masks,
        if(numbers_masks, ['0', '1', '2'], ['False', 'True']) AS masks,
        list_position(list_transform(scalars, LAMBDA each: contains(each, '.')), TRUE) AS dropout,
        list_filter(
            generate_series(dropout + 1, len(scalars)), LAMBDA i: list_contains(masks, scalars[i])
        )[1] AS mask_place,
        list_position(masks, scalars[mask_place]) - 1 AS mask,
        if(operator = 'efficient_attention_forward', len(scalars), 0) AS last_place,
        greatest(mask_place + window_offset, last_place) AS window_place,
        if(is_flash OR mask = 2, keys - queries, 0) AS diagonal,
        try_cast(scalars[window_place] AS DOUBLE) - numbers_masks::INTEGER AS stated_left,
        if(stated_left >= 0, stated_left, NULL) AS left_keys,
        if(is_flash, try_cast(scalars[window_place + 1] AS DOUBLE), NULL) AS stated_right,
        CASE WHEN mask > 0 THEN 0 WHEN stated_right >= 0 THEN stated_right END AS right_keys
    FROM torch.operands
    INNER JOIN signatures USING (operator)
    WHERE is_dense
),

counted AS (
    SELECT
        *,
        CASE
            WHEN is_packed OR mask IS NULL OR starts_with(tensors[place], 'f8') THEN NULL
            -- By convention, the pairs on the diagonal count half.
            WHEN mask > 0 AND queries = keys AND coalesce(left_keys, keys) >= keys - 1
                THEN queries * keys / 2
            ELSE
                pairs_up_to(queries, keys, coalesce(diagonal + right_keys, keys))
                - pairs_up_to(queries, keys, coalesce(diagonal - left_keys - 1, -queries))
        END AS pairs
    FROM settings
)

SELECT
    kind_id,
    tensors[place] AS lhs,
    tensors[place + 1] AS rhs,
    array_shape(dtype_of(lhs), q[:-2] || v[-1:]) AS shape,
    2 * q[1] * q[5 - axis] * pairs * if(is_gradient, 3 * q[4] + 2 * v[4], q[4] + v[4]) AS flops,
    if(is_packed, NULL, bytes_of_all(tensors[:place + 2]) * place + bytes_of(shape)) AS bytes,
    if(is_packed, 'Its sequences are packed, and a trace does not hold their lengths.', NULL)
        AS why_unknown
FROM counted
WHERE rhs IS NOT NULL;
