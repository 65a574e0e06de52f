-- One row per run with a step whose parts do not fit into it.
--
-- reads: breakdown.step_times
INSERT INTO _model_warnings BY NAME
SELECT
    run_id,
    'broken_law' AS code,
    'The parts of step ' || min(step) || ' do not fit into it, so no step time is given. '
    || 'The capture is damaged, or this is a bug in opledger.' AS message
FROM breakdown.step_times
WHERE is_inconsistent
GROUP BY run_id;
