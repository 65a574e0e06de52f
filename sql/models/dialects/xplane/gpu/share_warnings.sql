-- One row per op with aggregated kernels.
--
-- reads: gpu.aggregates
INSERT INTO contract.share_warnings BY NAME
SELECT DISTINCT
    op_id,
    'aggregated' AS code,
    0 AS least_pct,
    'was recorded as totals for each kernel, so steps, overlap and idle time are not known. '
    || 'Capture without gpu_aggregated_tracing to have them.' AS message
FROM gpu.aggregates;
