-- One row per run, device that is the last to reach collectives, and reason.
--
-- rank: The number of its process in the job, if that is known.
-- cause: compute, if it worked longer than the others. Or else the cause of idle time that held it
--   up, as in idle_causes. NULL if no one cause did.
-- name: As in idle_causes.
-- rounds: How often it was the last, in the steady steps or, without steps, in all.
-- wait_us: What the mean device waits for it, per step or, without steps, in all, in µs.
--
-- reads: _devices, _late_arrivals
CREATE VIEW late_arrivals AS
SELECT a.run_id, d.rank, d.host, d.device, a.cause, a.name, a.rounds, a.wait_ps / 1e6 AS wait_us
FROM _late_arrivals AS a
INNER JOIN _devices AS d ON a.run_id = d.run_id AND a.device_id = d.device_id;
