-- A function is compiled again. One that happens outside the steady steps is spread over all steps.
--
-- reads: _compilations, _steps, _time_per_step, idle_causes
CREATE VIEW _finding_recompilation AS
WITH functions AS (
    SELECT run_id, host, function_name, count(*) AS times, sum(duration_ps) / 1e6 AS compile_us
    FROM _compilations
    WHERE is_avoidable
    GROUP BY run_id, host, function_name
),

hosts AS (
    SELECT
        run_id,
        host,
        sum(compile_us) AS compile_us,
        max({ 'us': compile_us, 'name': function_name, 'times': times }) AS main
    FROM functions
    GROUP BY run_id, host
),

waits AS (
    SELECT run_id, sum(per_step_us) AS wait_us FROM idle_causes
    WHERE cause = 'compile'
    GROUP BY run_id
),

counts AS (
    SELECT run_id, count(DISTINCT step) AS steps FROM _steps GROUP BY run_id
)

SELECT
    h.run_id,
    coalesce(nullif(w.wait_us, 0), h.compile_us / greatest(c.steps, p.steps)) AS time_us,
    5 AS least_pct,
    h.main.name,
    h.main.times AS occurrences
FROM hosts AS h
INNER JOIN _time_per_step AS p ON h.run_id = p.run_id
LEFT JOIN counts AS c ON h.run_id = c.run_id AND p.step_basis <> 'capture'
LEFT JOIN waits AS w ON h.run_id = w.run_id
QUALIFY row_number() OVER (PARTITION BY h.run_id ORDER BY h.compile_us DESC, h.host ASC) = 1;
