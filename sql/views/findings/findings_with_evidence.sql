-- One row per run and finding, with its evidence but no message. The columns are those of
-- `findings`.
--
-- reads: _finding_below_roofline, _finding_cold_start, _finding_collective_wait,
--   _finding_exposed_communication, _finding_host_transfer, _finding_idle, _finding_layout_copies,
--   _finding_memory_near_capacity, _finding_mostly_idle, _finding_recompilation,
--   _finding_slow_steps, _finding_stall, _finding_straggler, _finding_wide_matmuls, _time_per_step
CREATE VIEW _findings_with_evidence AS
WITH found AS (
    SELECT
        run_id, code, time_us, least_pct, host, cause, name, user_source, name_pct AS reached_pct
    FROM _finding_idle
    UNION ALL BY NAME
    SELECT run_id, 'mostly_idle' AS code, time_us, least_pct, cause, name FROM _finding_mostly_idle
    UNION ALL BY NAME
    SELECT
        run_id, 'slow_steps' AS code, time_us, least_pct, cause, name, part, occurrences, out_of,
        spacing, steps, is_as_next_begins, each_us
    FROM _finding_slow_steps
    UNION ALL BY NAME
    SELECT
        run_id, 'stall' AS code, time_us, least_pct, cause, name, steps, is_as_next_begins,
        each_us
    FROM _finding_stall
    UNION ALL BY NAME
    SELECT run_id, 'recompilation' AS code, time_us, least_pct, name, occurrences
    FROM _finding_recompilation
    UNION ALL BY NAME
    SELECT run_id, 'exposed_communication' AS code, time_us, least_pct, op_name, user_source, cause
    FROM _finding_exposed_communication
    UNION ALL BY NAME
    SELECT run_id, code, time_us, least_pct, op_name, user_source, occurrences, cause, name
    FROM _finding_collective_wait
    UNION ALL BY NAME
    SELECT run_id, 'straggler' AS code, time_us, least_pct, host, device, late_rank, cause, name
    FROM _finding_straggler
    UNION ALL BY NAME
    SELECT
        run_id, 'host_transfer' AS code, time_us, least_pct, op_name, user_source, name,
        occurrences, each_bytes
    FROM _finding_host_transfer
    UNION ALL BY NAME
    SELECT run_id, 'layout_copies' AS code, time_us, least_pct, op_name, user_source, shape
    FROM _finding_layout_copies
    UNION ALL BY NAME
    SELECT
        run_id, 'below_roofline' AS code, time_us, least_pct, op_name, user_source, shape, cause,
        reached_pct
    FROM _finding_below_roofline
    UNION ALL BY NAME
    SELECT run_id, 'wide_matmuls' AS code, time_us, least_pct, op_name, user_source, name, shape
    FROM _finding_wide_matmuls
    UNION ALL BY NAME
    SELECT run_id, 'memory_near_capacity' AS code, host, name, reached_pct
    FROM _finding_memory_near_capacity
    UNION ALL BY NAME
    SELECT run_id, 'cold_start' AS code, cause, name, each_us FROM _finding_cold_start
),

-- Compilations and a stall may lie outside the steady steps, so their time is added to the base.
weighed AS (
    SELECT
        f.*,
        100 * f.time_us / CASE f.code
            WHEN 'recompilation' THEN greatest(p.period_us, p.busy_us + f.time_us)
            WHEN 'stall' THEN p.period_us + f.time_us
            ELSE p.period_us
        END AS share_pct
    FROM found AS f
    INNER JOIN _time_per_step AS p ON f.run_id = p.run_id
    WHERE f.least_pct IS NULL OR 100 * f.time_us >= f.least_pct * p.period_us
)

-- A time above 100% of the step cannot be right, so it is given as NULL.
SELECT
    run_id, code, op_name, user_source, cause, name, host, device, late_rank, part, occurrences,
    out_of, spacing, steps, is_as_next_begins, each_us, each_bytes, shape, reached_pct,
    CASE WHEN share_pct <= 100.1 THEN time_us END AS time_us,
    CASE WHEN share_pct <= 100.1 THEN share_pct END AS time_pct
FROM weighed
QUALIFY
    code <> 'mostly_idle' OR coalesce(sum(CASE
        WHEN ends_with(code, '_stall') OR code IN ('dispatch_bound', 'recompilation') THEN share_pct
        WHEN code = 'slow_steps' AND cause IS NOT NULL THEN share_pct
    END) OVER (PARTITION BY run_id), 0) < share_pct / 2;
