-- One row per run and side. A lane is idle for its span less its ops' self time and what the
-- profiler lost. Even an empty one gives its side a row.
--
-- reads: contract.lanes, contract.ops, timing.lane_totals, timing.lost_times
INSERT INTO _ops BY NAME
WITH idle AS (
    SELECT
        run_id,
        side,
        greatest(span_ps - coalesce(self_ps, 0) - coalesce(lost_ps, 0), 0) AS idle_ps
    FROM contract.lanes
    LEFT JOIN timing.lane_totals USING (lane_id)
    LEFT JOIN timing.lost_times USING (lane_id)
    UNION ALL
    SELECT run_id, side, self_ps FROM contract.ops WHERE kind = 'idle'
)

SELECT
    run_id,
    0 AS op_id,  -- which no op has
    side,
    'idle' AS kind,
    'IDLE' AS op_name,
    'IDLE' AS op_type,
    'IDLE' AS op_key,
    'IDLE' AS scope,
    'IDLE' AS category,
    FALSE AS is_recovered,
    0 AS occurrences,
    sum(idle_ps) AS total_ps,
    sum(idle_ps) AS self_ps,
    0 AS wall_ps
FROM idle
GROUP BY run_id, side;
