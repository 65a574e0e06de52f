-- The devices wait while the host moves data to or from them.
CREATE VIEW _finding_transfer_stall AS
WITH hosts AS (
    SELECT
        run_id, who, sum(time_us) AS stake_us, max({ 'time_us': time_us, 'name': name }) AS main
    FROM _idle_stakes
    WHERE cause = 'transfer'
    GROUP BY run_id, who
)

SELECT
    h.run_id,
    stake_us AS time_us,
    10 AS least_pct,
    cast(NULL AS VARCHAR) AS op_name,
    cast(NULL AS VARCHAR) AS user_source,
    'The devices wait while ' || who || ' transfers data in ' || h.main.name || '.' AS evidence,
    'Put the next batch on the device ahead of time, and fetch results less often.' AS advice
FROM hosts AS h
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY stake_us DESC, who ASC) = 1;
