-- One row per run whose operators may have run on a GPU that was not traced.
--
-- reads: torch.devices, torch.kinds
INSERT INTO contract.warnings BY NAME
SELECT DISTINCT
    run_id,
    'no_device_ops' AS code,
    'This machine has a GPU, but the trace has no kernels, so it holds only host ops. To time the '
    || 'GPU, add ProfilerActivity.CUDA to the activities.' AS message
FROM torch.kinds
WHERE role = 'operator' AND run_id NOT IN (SELECT d.run_id FROM torch.devices AS d);
