-- One row per run.
--
-- run_id: A hash of the files first ingested. It never changes.
-- name: The run's unique name.
-- device_count: Devices that ran ops.
-- host_count: Hosts in the run.
-- step_time_us: The mean time of a steady step by the clock, waiting included, in µs.
--   NULL when step_basis is capture.
-- step_stddev_us: Standard deviation of the steady steps, in µs. Where steps differ in a cycle, it
--   is taken among those of one kind.
-- steady_steps: The number of steps in that mean.
-- step_name: The annotation or the main program that marks a step, or else what one consists of.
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
-- period_us: The median steady step, in µs.
-- git_commit: The label git_commit or commit, or else the commit that was checked out when the run
--   was recorded.
-- git_dirty: Whether that checkout had uncommitted changes. FALSE for a commit from a label.
-- flops_per_step: The FLOPs of a step on one device. NULL when the basis is capture.
-- flops_utilization_pct: achieved_tflops as a share of peak_tflops in run_peaks, 0-100. NULL if
--   flops_coverage_pct is under 50.
-- flops_coverage_pct: The share of the busy time that is in ops whose FLOPs are known, 0-100.
-- peak_memory_bytes: The highest peak among its devices in memory_stats.
-- memory_source: Where peak_memory_bytes comes from: allocator or program, as in memory_stats.
-- achieved_tflops: One device's FLOP rate in TFLOP/s: flops_per_step divided by step_time_us or,
--   without steps, all FLOPs divided by the busy time.
-- items_per_second: The label items_per_step divided by the step time.
-- items_per_second_per_device: items_per_second divided by device_count.
-- step_busy_us: The part of step_time_us in which the device ran ops, in µs. NULL if no op was
--   timed.
--
-- reads: _model_warnings, _properties, _reader_warnings, _run_step_times, _runs, _summaries,
--   run_peaks
CREATE VIEW runs AS
WITH warnings AS (
    SELECT run_id, count(*) AS warning_count
    FROM (
        SELECT run_id FROM _reader_warnings
        UNION ALL
        SELECT run_id FROM _model_warnings
    ) AS w
    GROUP BY run_id
),

checkouts AS (
    SELECT
        run_id,
        min(CASE WHEN key = 'git_commit' THEN value END) AS git_commit,
        count(CASE WHEN key = 'git_commit' THEN 1 END) > 1
        OR bool_or(key = 'git_dirty' AND value = 'true') AS is_dirty
    FROM _properties
    WHERE key IN ('git_commit', 'git_dirty')
    GROUP BY run_id
),

labelled AS (
    SELECT
        *,
        nullif(coalesce(labels['git_commit'], labels['commit']), '') AS git_commit,
        try_cast(labels['items_per_step'] AS DOUBLE) AS items
    FROM _runs
),

with_step_times AS (
    SELECT
        s.*,
        t.mean_ps,
        t.stddev_ps,
        t.steps,
        t.name AS step_name,
        t.period_ps,
        t.throughput_ps,
        t.busy_ps AS step_busy_ps,
        CASE
            WHEN s.flops_coverage < 0.5 THEN NULL
            WHEN s.step_basis = 'capture' THEN s.flops / nullif(s.busy_ps, 0)
            ELSE s.flops_per_step / nullif(t.mean_ps, 0)
        END AS tflops
    FROM _summaries AS s
    LEFT JOIN _run_step_times AS t ON s.run_id = t.run_id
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
    s.mean_ps / 1e6 AS step_time_us,
    s.step_basis,
    s.stddev_ps / 1e6 AS step_stddev_us,
    s.steps AS steady_steps,
    s.step_name,
    s.busy_ps / 1e6 AS busy_time_us,
    s.platform,
    r.source,
    s.event_count,
    coalesce(w.warning_count, 0) AS warning_count,
    r.ingested_at,
    r.is_pruned,
    r.model_version AS statistics_version,
    s.period_ps / 1e6 AS period_us,
    coalesce(r.git_commit, c.git_commit) AS git_commit,
    CASE WHEN r.git_commit IS NULL THEN c.is_dirty ELSE FALSE END AS git_dirty,
    s.flops_per_step,
    100 * s.tflops / p.peak_tflops AS flops_utilization_pct,
    100 * s.flops_coverage AS flops_coverage_pct,
    s.peak_memory_bytes,
    s.memory_source,
    s.tflops AS achieved_tflops,
    CASE WHEN r.items > 0 AND r.items < 1e30 THEN r.items * 1e12 END
    / nullif(s.throughput_ps, 0) AS items_per_second,
    items_per_second / nullif(s.device_count, 0) AS items_per_second_per_device,
    CASE WHEN s.busy_ps > 0 THEN s.step_busy_ps / 1e6 END AS step_busy_us
FROM labelled AS r
INNER JOIN with_step_times AS s ON r.run_id = s.run_id
LEFT JOIN run_peaks AS p ON r.run_id = p.run_id
LEFT JOIN warnings AS w ON r.run_id = w.run_id
LEFT JOIN checkouts AS c ON r.run_id = c.run_id;
