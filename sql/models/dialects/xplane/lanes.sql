-- One row per device and host thread. AMD and older NVIDIA planes carry no product name, so they
-- are described. Newer AMD ones give the architecture as their name, and get the same description.
--
-- reads: _planes, xplane.devices, xplane.threads
INSERT INTO contract.lanes BY NAME
WITH thread_lanes AS (
    SELECT lane_id, run_id, host_id, line_id, 'host' AS side FROM xplane.threads
),

devices AS (
    SELECT
        d.*,
        p.stats,
        coalesce(p.stats['device_type_string'], p.stats['gpu_device_name']) AS stated_kind,
        nullif(regexp_extract(stated_kind, '^gfx(\d+\d)[\da-f]\b', 1), '') AS gfx,
        try_cast(regexp_extract(d.device, '^CPU:(\d+)$', 1) AS INTEGER) AS ordinal
    FROM xplane.devices AS d
    INNER JOIN _planes AS p USING (plane_id)
)

SELECT
    device_id AS lane_id,
    run_id,
    host_id,
    'device' AS side,
    device,
    platform,
    platform IN ('gpu', 'cpu') AS is_concurrent,
    CASE
        WHEN platform = 'cpu' THEN 'cpu'
        WHEN stated_kind IS NOT NULL AND gfx IS NULL THEN stated_kind
        ELSE coalesce(
                coalesce(stats['device_vendor'] || ' ', if(gfx IS NULL, '', 'AMD ')) || 'GPU '
                || coalesce(
                    stats['compute_cap_major'] || '.' || stats['compute_cap_minor'],
                    gfx[:-2] || '.' || gfx[-1]
                )
                || coalesce(' (' || stats['core_count'] || ' cores)', ''),
                upper(platform)
            )
    END AS device_kind,
    coalesce(
        rate_in(stats['peak_teraflops_per_second']),
        rate_in(stats['core_count']) * rate_in(stats['clock_rate']) / 1e9
        * flops_per_cycle(
            gfx IS NOT NULL OR stats['device_vendor'] IS NOT DISTINCT FROM 'AMD',
            coalesce(
                stats['compute_cap_major'] || '.' || stats['compute_cap_minor'],
                gfx[:-2] || '.' || gfx[-1]
            )
        )
    ) AS peak_tflops,
    coalesce(
        rate_in(stats['peak_hbm_bw_gigabytes_per_second']), rate_in(stats['memory_bandwidth']) / 1e9
    ) AS peak_bandwidth_gbs,
    -- A process's CPU devices are numbered from 2^11 times its rank. It used to be 2^17.
    CASE min(nullif(ordinal >> 11, 0)) OVER (PARTITION BY run_id)
        WHEN 1 THEN ordinal >> 11
        WHEN 64 THEN ordinal >> 17
    END AS rank
FROM devices
UNION ALL BY NAME
FROM thread_lanes;
