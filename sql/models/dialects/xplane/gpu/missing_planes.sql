-- One row per run of a GPU build that has no device at all.
--
-- reads: _properties, xplane.devices, xplane.kinds, xplane.planes
-- when: FROM xplane.planes WHERE run_id NOT IN (SELECT run_id FROM xplane.devices)
INSERT INTO contract.warnings BY NAME
SELECT
    run_id,
    'no_device_ops' AS code,
    'JAX ran on a GPU, but the capture has no GPU in it. The profiler probably could not load '
    || 'CUPTI (NVIDIA) or rocprofiler (AMD), or another profiler held it. Look for that name in '
    || 'the job''s log, and put its library on LD_LIBRARY_PATH.' AS message
FROM (
    SELECT run_id FROM _properties
    WHERE
        key IN ('gpu_version', 'cuda_version', 'rocm_version')
        OR (key = 'device_kind' AND regexp_matches(value, 'NVIDIA|Tesla|AMD|Radeon'))
    UNION
    SELECT run_id FROM xplane.kinds
    WHERE regexp_matches(name, ':XLA GPU module$|^(PjRtStreamExecutor|TfrtGpu|GpuExecutable::)')
) AS builds
ANTI JOIN xplane.devices USING (run_id);
