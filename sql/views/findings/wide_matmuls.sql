-- Matmuls in a wider type than the narrowest one that does a tenth of the model's FLOPs. Quantised
-- types count as 16 bits. The time at stake assumes that half the width would take half the time.
--
-- reads: _op_time_at_stake
CREATE VIEW _finding_wide_matmuls AS
WITH widths AS (
    SELECT
        run_id,
        greatest(dtype_bits, 16) AS bits,
        max(dtype) AS dtype,
        sum(time_us) AS own_us,
        sum(work_flops * calls) AS flops,
        max(example) AS main
    FROM _op_time_at_stake
    WHERE op_class IN ('matmul', 'convolution') AND dtype_bits > 0 AND NOT starts_with(dtype, 'c')
    GROUP BY run_id, greatest(dtype_bits, 16)
),

shares AS (
    SELECT *, flops / nullif(sum(flops) OVER (PARTITION BY run_id), 0) AS flops_share FROM widths
),

compared AS (
    SELECT
        *, min(CASE WHEN flops_share >= 0.1 THEN bits END) OVER (PARTITION BY run_id) AS usual_bits
    FROM shares
)

SELECT
    c.run_id,
    c.own_us / 2 AS time_us,
    2 AS least_pct,
    c.main.op_name,
    c.main.user_source,
    c.dtype AS name,
    c.main.shape
FROM compared AS c
WHERE c.bits > c.usual_bits;
