-- The devices copy to or from the host, or wait for offloaded arrays, and do nothing else.
--
-- reads: _devices, _op_time_at_stake, _time_per_step
CREATE VIEW _finding_host_transfer AS
WITH transfers AS (
    SELECT
        run_id,
        sum(time_us) AS own_us,
        CASE WHEN min(direction) = max(direction) THEN min(direction) END AS direction,
        sum(CASE WHEN async_part = 'start' THEN 0 ELSE calls END) AS copies,
        sum(CASE WHEN async_part = 'start' THEN 0 ELSE calls * payload_bytes END) AS bytes,
        max(example) AS main
    FROM _op_time_at_stake
    WHERE op_class = 'transfer'
    GROUP BY run_id
)

SELECT
    t.run_id,
    least(t.own_us, d.copy_us * p.scale) AS time_us,
    5 AS least_pct,
    t.main.op_name,
    t.main.user_source,
    t.direction AS name,
    cast(ceil(t.copies) AS BIGINT) AS occurrences,
    nullif(t.bytes, 0) / t.copies AS each_bytes
FROM transfers AS t
INNER JOIN _time_per_step AS p ON t.run_id = p.run_id
INNER JOIN (SELECT run_id, sum(copy_ps) / 1e6 AS copy_us FROM _devices GROUP BY run_id) AS d
    ON t.run_id = d.run_id
WHERE t.copies > 0;
