-- One row per run, device, cause of idle time and name. A device's rows add up to its idle_us in
-- device_time.
--
-- cause: What the host was doing during the gap: compile, transfer, sync, allocation, annotation,
--   operator, profiler, dispatch, or host (nothing traced). It is device if the host had already
--   launched the next work.
-- name: The call, operator or annotation, or the program that was compiled or dispatched.
-- user_source: The function of your own in which most of that time passed, if the capture has
--   Python's stacks.
-- idle_us: The idle time in the whole capture, in µs.
-- per_step_us: The idle time in the steady steps, in µs per step. It is divided by the number of
--   devices, so a run's rows add up to the mean idle time of one device.
--
-- reads: _devices, _idle, _summaries, _upgrade_notes, device_time
CREATE VIEW idle_causes AS
SELECT
    i.run_id,
    d.host,
    d.device,
    i.cause,
    i.name,
    i.idle_ps / 1e6 AS idle_us,
    CASE s.step_basis
        WHEN 'step' THEN coalesce(i.step_ps, 0)
        WHEN 'capture' THEN NULL
        ELSE coalesce(i.execution_ps, i.step_ps, 0)
    END / 1e6 AS per_step_us,
    cast(NULL AS VARCHAR) AS note,
    i.user_source
FROM _idle AS i
INNER JOIN _devices AS d ON i.run_id = d.run_id AND i.device_id = d.device_id
INNER JOIN _summaries AS s ON i.run_id = s.run_id
UNION ALL
SELECT t.run_id, t.host, t.device, NULL, NULL, t.idle_us, NULL, h.note, NULL
FROM device_time AS t
INNER JOIN _upgrade_notes AS h ON t.run_id = h.run_id
WHERE t.idle_us > 0 AND t.run_id NOT IN (SELECT i.run_id FROM _idle AS i);
