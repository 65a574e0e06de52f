-- One pause that does not recur. Its step is not a steady one, so its time is spread over all
-- steps.
--
-- reads: _run_step_times, _slow_step_causes, _steps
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
FROM _run_step_times AS t
INNER JOIN counts AS c ON t.run_id = c.run_id
LEFT JOIN _slow_step_causes AS r ON t.run_id = r.run_id AND t.stall_step = r.step
WHERE t.stall_ps IS NOT NULL;
