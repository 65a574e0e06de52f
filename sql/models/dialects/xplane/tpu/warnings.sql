-- One row per run whose trace buffers overflowed.
--
-- reads: _planes, xplane.kinds
-- when: FROM _planes WHERE name ^@ '/device:TPU'
INSERT INTO contract.warnings BY NAME
SELECT
    run_id,
    'dropped_events' AS code,
    'The TPU''s trace buffers were full and dropped events, so totals are too low. '
    || if(
        bool_or(says_when),
        'The lost stretches count neither as idle time nor as steady steps. ',
        'The capture does not say when, so idle time may be too high. '
    )
    || 'Capture fewer steps.' AS message
FROM (
    SELECT run_id, TRUE AS says_when FROM xplane.kinds
    WHERE name = 'Trace Buffers Dropped' AND platform = 'tpu'
    UNION ALL
    SELECT run_id, FALSE FROM _planes WHERE try_cast(stats['dropped_traces'] AS DOUBLE) > 0
)
GROUP BY run_id;
