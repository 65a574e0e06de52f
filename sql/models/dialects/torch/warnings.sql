-- One row per run whose work may have run on a GPU that was not traced.
--
-- reads: _planes, torch.apple_hosts, torch.devices, torch.kinds
INSERT INTO contract.warnings BY NAME
SELECT
    k.run_id,
    'no_device_ops' AS code,
    CASE
        WHEN bool_or(k.host_id IN (FROM torch.apple_hosts))
            THEN 'It ran on Apple''s GPU, which PyTorch''s profiler does not time, so the trace '
                || 'holds no device times. Its host ops show only how long each operator took to '
                || 'launch.'
        WHEN min(p.stats['profiler']) = 'kineto'
            THEN 'This machine has a GPU, but the trace has no kernels, so it holds only host ops. '
                || 'To time the GPU, add ProfilerActivity.CUDA to the activities.'
        ELSE 'The capture has no kernels, so it holds only host ops. Capture with `nsys profile '
            || '--trace=cuda,nvtx` or `rocprofv3 --runtime-trace`, in a release that knows the '
            || 'GPU''s driver, and let the program end by itself.'
    END AS message
FROM torch.kinds AS k
INNER JOIN _planes AS p USING (plane_id)
WHERE
    (k.role = 'operator' OR p.stats['profiler'] <> 'kineto')
    AND k.run_id NOT IN (SELECT d.run_id FROM torch.devices AS d)
GROUP BY k.run_id;
