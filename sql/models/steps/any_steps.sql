-- One row per device and step, on each basis that a run has.
--
-- reads: steps.device_steps, steps.executions
CREATE VIEW steps.any_steps AS
SELECT
    run_id, 'step' AS basis, device_id, step, name, status,
    start_ps, duration_ps, busy_ps, between_ps, compile_ps
FROM steps.device_steps
UNION ALL
SELECT
    run_id, 'execution', device_id, step, program, status, start_ps, wall_ps, wall_ps, NULL, NULL
FROM steps.executions;
