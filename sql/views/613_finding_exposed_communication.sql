-- Collectives run while nothing is computed.
CREATE VIEW _finding_exposed_communication AS
WITH exposed AS (
    SELECT run_id, sum(exposed_communication_ps) / 1e6 AS all_us FROM _devices GROUP BY run_id
),

ops AS (
    SELECT run_id, sum(time_us) AS own_us, max(example) AS main
    FROM _op_stakes
    WHERE op_class = 'communication'
    GROUP BY run_id
)

SELECT
    e.run_id,
    least(e.all_us * p.scale, o.own_us) AS time_us,
    10 AS least_pct,
    o.main.op_name,
    o.main.user_source,
    'The devices are in collectives, and compute nothing. The longest is ' || o.main.op_name || '.'
        AS evidence,
    'See in collective_stats whether they wait or transfer, then even out the work or send less.'
        AS advice
FROM exposed AS e
INNER JOIN _paces AS p ON e.run_id = p.run_id
INNER JOIN ops AS o ON e.run_id = o.run_id;
