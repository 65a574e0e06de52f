-- One row per device and host thread. AMD and older NVIDIA planes carry no product name.
--
-- reads: _planes, xplane.devices, xplane.threads
INSERT INTO contract.lanes BY NAME
WITH thread_lanes AS (
    SELECT lane_id, run_id, host_id, 'host' AS side FROM xplane.threads
)

SELECT
    d.device_id AS lane_id,
    d.run_id,
    d.host_id,
    'device' AS side,
    d.device,
    d.platform,
    d.platform IN ('gpu', 'cpu') AS is_concurrent,
    CASE
        WHEN d.platform = 'cpu' THEN 'cpu'
        ELSE coalesce(
                p.stats['device_type_string'],
                p.stats['gpu_device_name'],
                coalesce(p.stats['device_vendor'] || ' ', '') || 'GPU '
                || p.stats['compute_cap_major'] || '.' || p.stats['compute_cap_minor']
                || coalesce(' (' || p.stats['core_count'] || ' cores)', ''),
                upper(d.platform)
            )
    END AS device_kind
FROM xplane.devices AS d
INNER JOIN _planes AS p USING (plane_id)
UNION ALL BY NAME
FROM thread_lanes;
