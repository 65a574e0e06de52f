-- One row per device and host thread. A GPU without a name is described.
--
-- reads: _properties, torch.devices, torch.threads
INSERT INTO contract.lanes BY NAME
WITH vendors AS (
    SELECT run_id, min(if(starts_with(key, 'cu'), 'NVIDIA ', 'AMD ')) AS vendor
    FROM _properties
    WHERE key IN ('cuda_runtime_version', 'hip_runtime_version')
    GROUP BY run_id
)

SELECT
    device_id AS lane_id,
    run_id,
    host_id,
    'device' AS side,
    device,
    platform,
    TRUE AS is_concurrent,
    coalesce(
        if(platform = 'cpu', 'cpu', nullif(stats['name'], '')),
        concat(
            coalesce(stats['vendor'] || ' ', v.vendor),
            'GPU',
            ' ' || stats['computeMajor'] || '.' || stats['computeMinor'],
            ' (' || stats['numSms'] || ' cores)'
        )
    ) AS device_kind,
    architecture_of(
        v.vendor = 'AMD ' OR starts_with(device_kind, 'AMD'),
        stats['computeMajor'] || stats['computeMinor']
    ) AS architecture,
    nullif(try_cast(stats['numSms'] AS INTEGER), 0) AS cores,
    try_cast(stats['totalGlobalMem'] AS DOUBLE) AS memory_bytes
FROM torch.devices
LEFT JOIN vendors AS v USING (run_id)
UNION ALL BY NAME
SELECT *, 'host' AS side FROM torch.threads;
