-- One row per device and step on the run's basis. A run with no steps lists every program's
-- executions.
--
-- reads: steps.any_steps, steps.bases, timing.launch_times
INSERT INTO _steps BY NAME
SELECT run_id, device_id, step, name, status, start_ps, duration_ps, busy_ps
FROM steps.any_steps
SEMI JOIN steps.bases USING (run_id, basis)
UNION ALL
SELECT
    run_id,
    device_id,
    row_number() OVER (PARTITION BY device_id ORDER BY start_ps, launch_id) - 1,
    program,
    'mixed',
    start_ps,
    wall_ps,
    wall_ps
FROM timing.launch_times
INNER JOIN steps.bases USING (run_id)
WHERE basis = 'capture' AND program IS NOT NULL;
