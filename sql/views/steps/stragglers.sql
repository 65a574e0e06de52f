-- One row per run that has a straggler: the process or device that is last to reach collectives,
-- so that the others wait for it.
--
-- rank: The number of its process in the job, if that is known.
-- device: The device. NULL if the whole process is late.
-- late_us: How long the others wait for it, in µs.
-- is_per_step: Whether that is per step or, as the run has no steps, in all.
-- cause: compute, if longer work explains at least half of the wait. Otherwise late start.
-- excess_pct: How much longer than the others it computes, in percent.
-- host_op: For a late start, the annotation, call or operator that explains at least half of it.
-- idle_cause: For a late start, the cause of idle time that does, as in idle_causes.
--
-- reads: _stragglers, _summaries, imbalance
CREATE VIEW stragglers AS
SELECT
    s.run_id,
    i.rank,
    s.host,
    s.device,
    s.late_ps / 1e6 AS late_us,
    r.step_basis <> 'capture' AS is_per_step,
    s.cause,
    i.excess_pct,
    s.host_op,
    s.idle_cause
FROM _stragglers AS s
INNER JOIN _summaries AS r ON s.run_id = r.run_id
LEFT JOIN imbalance AS i
    ON s.run_id = i.run_id AND s.host = i.host AND coalesce(s.device, '') = coalesce(i.device, '')
WHERE s.is_culprit;
