-- The devices wait a tenth of the capture for a first compilation or for kernels to load, but not
-- in the steady steps. Later steps will not pay for it, so the finding has no time.
--
-- reads: _compilations, _devices, _time_per_step, idle_causes
CREATE VIEW _finding_cold_start AS
WITH waits AS (
    SELECT
        run_id,
        sum(idle_us) AS idle_us,
        sum(per_step_us) AS per_step_us,
        max({ 'us': idle_us, 'name': name }) AS longest
    FROM idle_causes
    WHERE cause = 'compile'
    GROUP BY run_id
),

spans AS (
    SELECT run_id, count(*) AS devices, sum(span_ps) / 1e6 AS span_us FROM _devices GROUP BY run_id
)

SELECT w.run_id, 'compile' AS cause, w.longest.name, w.idle_us / s.devices AS each_us
FROM waits AS w
INNER JOIN spans AS s ON w.run_id = s.run_id
INNER JOIN _time_per_step AS p ON w.run_id = p.run_id
WHERE
    w.idle_us >= 0.1 * s.span_us AND w.per_step_us < 0.05 * p.period_us
    AND NOT EXISTS (SELECT 1 FROM _compilations AS c WHERE c.run_id = w.run_id AND c.is_avoidable);
