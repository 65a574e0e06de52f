-- The devices wait for the host, with one code for each cause. Without steps, untraced time is left
-- out, as a server may be waiting for requests. A cause that mostly occurs in slow steps is
-- reported by _finding_slow_steps instead.
--
-- reads: _compilations, _finding_slow_steps, _idle_time_at_stake, _time_per_step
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
FROM _idle_time_at_stake AS i
INNER JOIN _time_per_step AS p ON i.run_id = p.run_id
LEFT JOIN occasional AS o ON i.run_id = o.run_id AND i.cause = o.cause
WHERE
    i.cause <> 'device' AND (i.cause <> 'host' OR p.step_basis <> 'capture')
    AND coalesce(o.time_us, 0) < i.time_us / 2
    AND NOT (i.cause = 'compile' AND EXISTS (
        SELECT 1 FROM _compilations AS c WHERE c.run_id = i.run_id AND c.is_avoidable
    ));
