-- Instructions that only put the same data in another order or another buffer.
--
-- reads: _op_time_at_stake
CREATE VIEW _finding_layout_copies AS
WITH copies AS (
    SELECT run_id, sum(time_us) AS time_us, max(example) AS main
    FROM _op_time_at_stake
    WHERE
        op_class = 'data_movement' AND async_part IS NULL
        AND (category = 'data formatting' OR regexp_matches(hlo_op, 'transpose|copy'))
    GROUP BY run_id
)

SELECT
    c.run_id,
    c.time_us,
    10 AS least_pct,
    c.main.op_name,
    c.main.user_source,
    c.main.shape
FROM copies AS c;
