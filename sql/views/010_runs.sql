-- One row per run.
--
-- run_id: A hash of the files first ingested. It never changes.
-- name: The run's unique name.
-- device_count: Devices that ran ops.
-- host_count: Hosts in the run.
-- step_time_us: The mean steady step in µs, on step_basis. NULL when the basis is capture.
-- step_stddev_us: Standard deviation of the steady steps, in µs.
-- steady_steps: Steps behind step_time_us.
-- step_name: The step annotation, or the main program.
-- busy_time_us: Time in which devices ran ops, added over devices, in µs.
-- platform: tpu, gpu or cpu.
-- source: What the run came from: trace (a profiler's capture), unfused (op by op), benchmark,
--   plan, optimize, or another tool's report: tvm, coreml, blade or xprof_csv.
-- event_count: Events in the capture.
-- warning_count: Rows in run_warnings.
-- ingested_at: When the run was first stored, in UTC.
-- is_pruned: Whether `prune` has dropped its events.
-- statistics_version: Which version of opledger's rules computed its statistics. Runs that differ
--   in it may differ for that reason alone, until `rebuild --outdated` has computed them again.
CREATE VIEW runs AS
WITH warnings AS (
    SELECT run_id, count(*) AS warning_count
    FROM (
        SELECT run_id FROM _reader_warnings
        UNION ALL
        SELECT run_id FROM _model_warnings
    ) AS w
    GROUP BY run_id
)

SELECT
    r.run_id,
    r.name,
    r.model,
    coalesce(nullif(r.given_device_kind, ''), s.device_kind) AS device_kind,  -- format 1 has ''
    s.device_count,
    s.host_count,
    r.started_at,
    r.labels,
    t.mean_ps / 1e6 AS step_time_us,
    s.step_basis,
    t.stddev_ps / 1e6 AS step_stddev_us,
    t.steps AS steady_steps,
    t.name AS step_name,
    s.busy_ps / 1e6 AS busy_time_us,
    s.platform,
    r.source,
    s.event_count,
    coalesce(w.warning_count, 0) AS warning_count,
    r.ingested_at,
    r.is_pruned,
    r.model_version AS statistics_version
FROM _runs AS r
INNER JOIN _summaries AS s ON r.run_id = s.run_id
LEFT JOIN _step_times AS t ON r.run_id = t.run_id AND s.step_basis = t.basis
LEFT JOIN warnings AS w ON r.run_id = w.run_id;
