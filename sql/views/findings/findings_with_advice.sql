-- The findings, each with advice that fits its evidence and the run's framework, or else NULL.
--
-- reads: _findings_with_evidence, _ops, _properties, _summaries
CREATE VIEW _findings_with_advice AS
WITH frameworks AS (
    SELECT run_id, TRUE AS is_torch FROM _properties WHERE key = 'framework' AND value = 'pytorch'
),

-- Nsight Systems and rocprofv3 do not see a framework's own annotations.
external_profilers AS (
    SELECT DISTINCT run_id, TRUE AS needs_ranges FROM _properties WHERE key = 'profiler'
),

training AS (
    SELECT DISTINCT run_id, TRUE AS trains FROM _ops WHERE phase = 'backward'
)

SELECT
    e.*,
    CASE
        WHEN e.code = 'stall' THEN 'Capture more steps, to see whether it recurs.'
        WHEN e.code = 'recompilation' AND f.is_torch
            THEN 'TORCH_LOGS=recompiles says which guard failed. Mark sizes that vary as dynamic.'
        WHEN e.code = 'recompilation'
            THEN 'Keep shapes, dtypes and static arguments the same from call to call, and jit a '
                || 'function once.'
        WHEN e.code = 'exposed_communication' AND e.cause IS NULL
            THEN 'Ingest the traces of the other ranks too, to tell waiting from transfer.'
        WHEN e.code = 'exposed_communication' THEN 'Send less, or overlap it with compute.'
        WHEN e.code = 'pipeline_bubble' AND e.cause IS NULL
            THEN 'Give the stages equal work, or split the batch into more microbatches.'
        WHEN e.code IN ('straggler', 'late_in_turn') AND e.cause = 'compute'
            THEN 'Shard the work evenly, and check whether a device is throttled.'
        WHEN e.code = 'host_transfer'
            THEN 'Keep these arrays on the device, or start their copies early enough for compute '
                || 'to hide them.'
        WHEN e.code = 'layout_copies'
            THEN 'Store arrays with their axes in the order in which they are used.'
        WHEN e.code = 'below_roofline'
            THEN CASE e.cause
                    WHEN 'scatter'
                        THEN 'Updates to the same rows take turns, so try a one-hot matmul or '
                            || 'sorted, unique indices.'
                    WHEN 'unaligned' THEN 'Pad its sizes to multiples of 128.'
                    WHEN 'small' THEN 'Do it on larger arrays, or fuse it with its neighbours.'
                END
        WHEN e.code = 'wide_matmuls'
            THEN 'If the precision is not needed, cast both operands to the narrower type.'
        WHEN e.code = 'memory_near_capacity'
            THEN CASE WHEN t.trains THEN 'Shard or recompute more, or use a smaller batch.' END
        -- The rest goes by the cause of idle time.
        WHEN e.cause = 'host'
            THEN 'To see what that is, wrap the parts of the loop in ' || CASE
                    WHEN o.needs_ranges THEN 'NVTX or roctx ranges, and trace those and the calls.'
                    WHEN f.is_torch THEN 'torch.profiler.record_function.'
                    ELSE 'jax.profiler.TraceAnnotation.'
                END
        WHEN e.cause = 'annotation' AND t.trains AND contains(e.name, 'DataLoader')
            THEN 'Give the DataLoader more workers, or less to do for each batch.'
        WHEN e.code = 'compile_stall' AND p.step_basis = 'capture'
            THEN 'Run the work once before the capture, to see what it takes from then on.'
        WHEN e.cause = 'sync'
            THEN 'Wait for the device less often, or only after more work has been launched.'
        WHEN e.cause = 'allocation' AND f.is_torch
            THEN 'PyTorch goes to the driver when its cache is emptied or has no block that fits. '
                || 'Avoid empty_cache(), and sizes that keep changing.'
        WHEN e.cause = 'transfer'
            THEN 'Start the copy ahead of time, or copy less often.'
        WHEN e.cause = 'profiler' THEN 'A run without the profiler does not lose this time.'
        WHEN e.cause = 'dispatch' AND f.is_torch
            THEN CASE
                    WHEN NOT contains(e.name, 'Graph')
                        THEN 'Launch fewer and larger kernels, with a larger batch, torch.compile '
                            || 'or CUDA graphs.'
                END
        WHEN e.cause = 'dispatch' AND o.needs_ranges
            THEN 'Launch fewer and larger kernels, or replay them in graphs.'
        WHEN e.cause = 'dispatch' THEN 'Put more work into each compiled call.'
    END AS advice
FROM _findings_with_evidence AS e
INNER JOIN _summaries AS p ON e.run_id = p.run_id
LEFT JOIN frameworks AS f ON e.run_id = f.run_id
LEFT JOIN external_profilers AS o ON e.run_id = o.run_id
LEFT JOIN training AS t ON e.run_id = t.run_id;
