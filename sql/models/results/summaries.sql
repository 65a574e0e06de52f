-- One row per run.
--
-- reads: _devices, _hosts, _lines, _memories, _ops, _properties, _reported_ops, _runs, _step_times,
--   contract.ops, raw.events, steps.programs, timing.devices, timing.lane_ops
INSERT INTO _summaries BY NAME
-- An accelerator that worked says more about a run than the CPU beside it.
WITH main_devices AS (
    SELECT d.*
    FROM timing.devices AS d
    LEFT JOIN _devices AS active USING (device_id)
    QUALIFY row_number() OVER (
            PARTITION BY d.run_id
            ORDER BY active.device_id IS NULL ASC, d.platform DESC, d.device_kind ASC
        ) = 1
),

main_inputs AS (
    SELECT run_id, nullif(p.input_shapes, '') AS input_shapes
    FROM steps.programs AS p
    WHERE p.input_shapes IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY p.wall_ps DESC, program_id ASC) = 1
),

-- Each part fills its own columns.
parts AS (
    SELECT run_id FROM _runs
    UNION ALL BY NAME
    SELECT run_id, basis FROM _step_times
    UNION ALL BY NAME
    SELECT
        run_id, platform, device_kind, peak_tflops, peak_bandwidth_gbs, architecture, cores,
        memory_bytes
    FROM main_devices
    UNION ALL BY NAME
    SELECT run_id, value AS live_kind FROM _properties WHERE key = 'device_kind'
    UNION ALL BY NAME
    SELECT run_id, device_id AS busy_device FROM _devices
    UNION ALL BY NAME
    SELECT DISTINCT named.run_id, o.lane_id AS op_device
    FROM timing.lane_ops AS o
    INNER JOIN contract.ops AS named USING (op_id)
    WHERE named.side = 'device' AND (named.kind = 'op' OR named.hlo_op IS NOT NULL)
    UNION ALL BY NAME
    SELECT DISTINCT run_id, device AS reported_device FROM _reported_ops WHERE side = 'device'
    UNION ALL BY NAME
    SELECT run_id, host_id FROM _hosts
    UNION ALL BY NAME
    SELECT run_id, events
    FROM (SELECT line_id, count(*) AS events FROM raw.events GROUP BY line_id)
    INNER JOIN _lines USING (line_id)
    UNION ALL BY NAME
    SELECT run_id, wall_ps, work_flops, executions, step_calls, step_wall_ps
    FROM _ops
    WHERE side = 'device'
    UNION ALL BY NAME
    SELECT run_id, peak_bytes, memory FROM _memories WHERE is_device
    UNION ALL BY NAME
    SELECT run_id, input_shapes FROM main_inputs
),

summed AS (
    SELECT
        run_id,
        min(platform) AS platform,
        coalesce(min(live_kind), min(device_kind)) AS device_kind,
        coalesce(nullif(count(op_device), 0), count(busy_device)) + count(reported_device)
            AS device_count,
        count(host_id) AS host_count,
        coalesce(sum(events), 0) AS event_count,
        coalesce(sum(wall_ps), 0) AS busy_ps,
        coalesce(max(basis), 'capture') AS step_basis,
        min(input_shapes) AS input_shapes,
        round(CASE step_basis
            WHEN 'capture' THEN sum(wall_ps) FILTER (work_flops IS NOT NULL) / sum(wall_ps)
            ELSE sum(step_wall_ps) FILTER (work_flops IS NOT NULL) / sum(step_wall_ps)
        END, 9) AS known_share,
        -- If only ops without FLOPs, such as copies, have known work, the run's FLOPs are unknown.
        coalesce(max(work_flops) > 0 OR known_share > 0.999, FALSE) AS has_flops,
        if(has_flops AND isfinite(known_share), known_share, NULL) AS flops_coverage,
        if(has_flops, sum(work_flops * executions), NULL) AS flops,
        if(has_flops, round(sum(work_flops * step_calls)), NULL) AS flops_per_step,
        coalesce(max(peak_bytes) FILTER (memory IS NOT NULL), max(peak_bytes)) AS peak_memory_bytes,
        CASE WHEN count(memory) > 0 THEN 'allocator' WHEN count(peak_bytes) > 0 THEN 'program' END
            AS memory_source,
        min(architecture) AS architecture,
        min(cores) AS cores,
        min(memory_bytes) AS memory_bytes,
        min(peak_tflops) AS peak_tflops,
        min(peak_bandwidth_gbs) AS peak_bandwidth_gbs
    FROM parts
    GROUP BY run_id
)

SELECT * EXCLUDE (known_share, has_flops) FROM summed;
