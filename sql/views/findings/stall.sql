-- One pause that does not recur. Its step does not count, so it is spread over all steps.
--
-- reads: _own_steps, _slow_reasons, _steps
CREATE VIEW _finding_stall AS
WITH counts AS (
    SELECT run_id, count(DISTINCT step) AS steps FROM _steps GROUP BY run_id
)

SELECT
    t.run_id,
    t.stall_ps / 1e6 / c.steps AS time_us,
    0 AS least_pct,
    t.stall_ps / 1e6 AS each_us,
    [t.stall_step] AS steps,
    r.is_as_next_begins,
    r.cause,
    CASE WHEN r.cause IS NOT NULL THEN r.name END AS name
FROM _own_steps AS t
INNER JOIN counts AS c ON t.run_id = c.run_id
LEFT JOIN _slow_reasons AS r ON t.run_id = r.run_id AND t.stall_step = r.step
WHERE t.stall_ps IS NOT NULL;
