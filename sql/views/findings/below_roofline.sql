-- An op takes over ten times as long as the device's peaks allow. Ops on a few scalars are left
-- out, as their rates mean nothing. An op of under 20 µs is too small to fill a device.
--
-- reads: _op_time_at_stake, _time_per_step
CREATE VIEW _finding_below_roofline AS
WITH ops AS (
    SELECT
        run_id,
        sum(time_us) AS own_us,
        sum(time_us * roofline) AS least_us,
        sum(calls) AS calls,
        bool_and(op_class = 'matmul') AS is_product,
        max(example) AS main
    FROM _op_time_at_stake
    WHERE roofline < 0.1 AND work_flops + work_bytes > 1000
    GROUP BY run_id, layer_key
)

SELECT
    o.run_id,
    o.own_us - o.least_us AS time_us,
    5 AS least_pct,
    o.main.op_name,
    o.main.user_source,
    o.main.shape,
    100 * o.least_us / o.own_us AS reached_pct,
    CASE
        WHEN regexp_matches(o.main.op_name, 'scatter[^/]*$') THEN 'scatter'
        WHEN o.own_us < 20 * o.calls THEN 'small'
        WHEN
            o.is_product AND array_length(list_filter(
                regexp_extract_all(o.main.shape, '[\[,](\d{3,18})', 1),
                LAMBDA n: cast(n AS BIGINT) % CASE p.platform WHEN 'tpu' THEN 128 ELSE 8 END > 0
            )) > 0
            THEN 'unaligned'
    END AS cause
FROM ops AS o
INNER JOIN _time_per_step AS p ON o.run_id = p.run_id;
