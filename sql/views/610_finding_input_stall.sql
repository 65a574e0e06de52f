-- The devices wait for the user's own code. Without steps, untraced time may be a server's wait for
-- requests, so only annotations count.
CREATE VIEW _finding_input_stall AS
WITH hosts AS (
    SELECT
        run_id, who, sum(time_us) AS stake_us, max({ 'time_us': time_us, 'name': name }) AS main
    FROM _idle_stakes
    WHERE cause = 'annotation' OR (cause = 'host' AND has_steps)
    GROUP BY run_id, who
)

SELECT
    h.run_id,
    stake_us AS time_us,
    10 AS least_pct,
    cast(NULL AS VARCHAR) AS op_name,
    cast(NULL AS VARCHAR) AS user_source,
    'The devices wait while ' || who || ' is in '
    || coalesce('the annotation ' || h.main.name, 'untraced code') || '.' AS evidence,
    'Prepare the next batch while this one runs, and do not wait for a result in every step.'
        AS advice
FROM hosts AS h
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY stake_us DESC, who ASC) = 1;
