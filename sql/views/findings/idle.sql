-- The devices wait for the host. Each cause has a code of its own. Without steps, untraced time may
-- be a server's wait for requests. A cause whose time is mostly in slow steps is told with those.
--
-- reads: _compilations, _finding_slow_steps, _idle_stakes, _paces
CREATE VIEW _finding_idle AS
WITH occasional AS (
    SELECT run_id, cause, sum(time_us) AS time_us
    FROM _finding_slow_steps
    GROUP BY run_id, cause
)

SELECT
    i.*,
    CASE i.cause
        WHEN 'dispatch' THEN 'dispatch_bound'
        WHEN 'transfer' THEN 'transfer_stall'
        WHEN 'sync' THEN 'sync_stall'
        WHEN 'allocation' THEN 'allocation_stall'
        WHEN 'operator' THEN 'operator_stall'
        WHEN 'profiler' THEN 'profiler_stall'
        WHEN 'compile' THEN 'compile_stall'
        ELSE 'input_stall'
    END AS code,
    10 AS least_pct
FROM _idle_stakes AS i
INNER JOIN _paces AS p ON i.run_id = p.run_id
LEFT JOIN occasional AS o ON i.run_id = o.run_id AND i.cause = o.cause
WHERE
    i.cause <> 'device' AND (i.cause <> 'host' OR p.step_basis <> 'capture')
    AND coalesce(o.time_us, 0) < i.time_us / 2
    AND NOT (i.cause = 'compile' AND EXISTS (
        SELECT 1 FROM _compilations AS c WHERE c.run_id = i.run_id AND c.is_avoidable
    ));
