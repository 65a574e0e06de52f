-- One row per layer that computes in a wider type in the second run. Its matmuls are compared with
-- its earlier matmuls, and other ops with all its earlier ops. A new layer is compared with the
-- whole first run. Scalars are left out, as every Python float has 64 bits.
--
-- reads: _ops, run_diff
CREATE MACRO _wider_dtypes(base, run) AS TABLE
    WITH ops AS (
        SELECT
            o.layer,
            o.run_id = h.new_run_id AS is_new,
            o.op_class IN ('matmul', 'convolution', 'attention') AS is_product,
            o.dtype_bits AS bits,
            o.dtype,
            o.user_source,
            o.work_bytes
        FROM _ops AS o
        INNER JOIN run_diff(base, run) AS h ON o.run_id IN (h.base_run_id, h.new_run_id)
        WHERE
            coalesce(o.size_key, '') NOT IN ('1.0', '0.0')
            AND NOT regexp_matches(coalesce(o.work_shape, ''), '^\w+\[\]$')
            AND CASE WHEN h.basis = 'step' THEN o.step_calls
                ELSE coalesce(o.program_calls, o.step_calls)
            END > 0
            AND (regexp_matches(o.dtype, '^(bf|f|c)\d') OR o.op_class IN ('matmul', 'convolution'))
    ),

    compared AS (
        SELECT
            *,
            coalesce(
                CASE
                    WHEN is_product
                        THEN max(CASE WHEN is_product AND NOT is_new THEN bits END) OVER same_layer
                END,
                max(CASE WHEN NOT is_new THEN bits END) OVER same_layer,
                max(CASE WHEN NOT is_new THEN bits END) OVER ()
            ) AS base_bits
        FROM ops
        WINDOW same_layer AS (PARTITION BY layer)
    )

    SELECT layer, dtype, base_bits, user_source
    FROM compared
    WHERE is_new AND bits > base_bits
    QUALIFY row_number() OVER (
            PARTITION BY layer ORDER BY is_product DESC, bits DESC, work_bytes DESC, user_source ASC
        ) = 1;
