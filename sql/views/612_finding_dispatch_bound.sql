-- The devices finish work sooner than the host launches it.
CREATE VIEW _finding_dispatch_bound AS
WITH hosts AS (
    SELECT
        run_id, who, sum(time_us) AS stake_us, max({ 'time_us': time_us, 'name': name }) AS main
    FROM _idle_stakes
    WHERE cause = 'dispatch'
    GROUP BY run_id, who
)

SELECT
    h.run_id,
    stake_us AS time_us,
    10 AS least_pct,
    cast(NULL AS VARCHAR) AS op_name,
    cast(NULL AS VARCHAR) AS user_source,
    'The devices wait while ' || who || ' launches ' || coalesce(h.main.name, 'their work') || '.'
        AS evidence,
    'Put more work into each compiled call, and do not wait for each result before the next.'
        AS advice
FROM hosts AS h
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY stake_us DESC, who ASC) = 1;
