-- One row per run and device op, with the least time that an execution's FLOPs and bytes allow.
-- Asynchronous ops, collectives and transfers have no roofline. On a TPU, `flops` is the 16-bit
-- equivalent of `model_flops`, so their ratio gives the op's peak.
--
-- reads: _part_ops, run_peaks
CREATE MACRO _rooflines(per, of_program, of_number) AS TABLE
    WITH ops AS (
        SELECT
            o.*,
            o.async_part IS NULL
            AND o.op_class NOT IN ('communication', 'transfer') AS has_roofline,
            p.peak_bandwidth_gbs,
            p.peak_tflops + p.peak_bandwidth_gbs IS NOT NULL AS has_peaks,
            p.peak_tflops * CASE
                WHEN o.flops <> o.model_flops AND o.flops > 0 AND o.model_flops > 0
                    THEN o.model_flops / o.flops
                WHEN o.dtype IN ('f64', 'c128') THEN p.rate_64_bits
                WHEN o.op_class IN ('elementwise', 'reduction', 'data_movement')
                    THEN least(CASE WHEN o.dtype_bits < 32 THEN 2 ELSE 1 END * p.rate_plain_f32, 1)
                WHEN o.dtype_bits < 16 AND starts_with(o.dtype, 'f4') THEN p.rate_fp4
                WHEN o.dtype_bits < 16 AND starts_with(o.dtype, 'f') THEN p.rate_fp8
                WHEN o.dtype_bits < 16 THEN p.rate_8_bits
                WHEN coalesce(o.dtype_bits, 16) = 16 THEN 1
                WHEN o.f32_unit = 'plain' THEN p.rate_plain_f32
                WHEN coalesce(o.f32_unit, 'matrix') = 'matrix' OR p.rate_32_bits = p.rate_plain_f32
                    THEN p.rate_32_bits
            END AS tflops
        FROM _part_ops(per, of_program, of_number) AS o
        INNER JOIN run_peaks AS p ON o.run_id = p.run_id
        WHERE o.side = 'device' AND o.kind <> 'idle'
    ),

    bounded AS (
        SELECT
            *,
            work_flops / tflops AS computing_ps,
            1e3 * memory_bytes / peak_bandwidth_gbs AS moving_ps,
            -- Published peaks are for a typical clock, which a chip may exceed by a few percent.
            coalesce(has_roofline AND computing_ps * executions > 1.1 * nullif(self_ps, 0), FALSE)
                AS is_too_fast
        FROM ops
    )

    SELECT
        *,
        CASE
            WHEN has_roofline AND NOT is_too_fast AND computing_ps + moving_ps > 0
                THEN greatest(computing_ps, moving_ps)
        END AS least_ps
    FROM bounded;
