-- Collectives transfer data while nothing is computed. If only one of their devices was captured,
-- the time could also be waiting, so `cause` is NULL.
--
-- reads: _collective_time_at_stake
CREATE VIEW _finding_exposed_communication AS
WITH ops AS (
    SELECT
        run_id,
        sum(transfer_us) AS time_us,
        max({
            'us': transfer_us, 'op_name': op_name, 'user_source': user_source, 'is_split': is_split
        }) AS main
    FROM _collective_time_at_stake
    GROUP BY run_id
)

SELECT
    o.run_id,
    o.time_us,
    10 AS least_pct,
    o.main.op_name,
    o.main.user_source,
    CASE WHEN o.main.is_split THEN 'collective' END AS cause
FROM ops AS o;
