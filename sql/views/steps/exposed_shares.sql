-- One row per run that communicates, with the share of its collectives' wall time in which nothing
-- was computed, 0-1: in its steady steps or, failing those, in the whole capture.
--
-- reads: _devices, _ops, _run_step_times
CREATE VIEW _exposed_shares AS
WITH exposed AS (
    SELECT run_id, sum(exposed_communication_ps) AS time_ps FROM _devices GROUP BY run_id
),

collectives AS (
    SELECT run_id, sum(wall_ps) AS time_ps, sum(step_wall_ps) AS step_ps
    FROM _ops
    WHERE side = 'device' AND op_class = 'communication'
    GROUP BY run_id
)

-- Rounded, because wall times are shared out in whole picoseconds.
SELECT
    e.run_id,
    least(round(coalesce(t.exposed_ps / nullif(c.step_ps, 0), e.time_ps / c.time_ps), 6), 1)
        AS share
FROM exposed AS e
INNER JOIN collectives AS c ON e.run_id = c.run_id
LEFT JOIN _run_step_times AS t ON e.run_id = t.run_id
WHERE c.time_ps > 0 AND e.time_ps IS NOT NULL;
