-- One row per host and memory that PyTorch allocated from, with the most that tensors held. The
-- allocator reserves more than that. Host memory counts only what was allocated during the capture.
--
-- reads: _event_stats, _hosts, _stat_names, torch.devices, torch.events, torch.kinds
-- when: FROM _stat_names WHERE name = 'Total Allocated'
INSERT INTO _memories BY NAME
WITH peaks AS (
    SELECT
        k.run_id,
        k.host_id,
        k.stats['Device Type'] <> '0' AS is_device,
        if(k.stats['Device Type'] = '0', 'host', 'GPU:' || k.stats['Device Id']) AS memory,
        max(s.int_value) AS peak_bytes
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    INNER JOIN torch.events USING (event_id)
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE n.name = 'Total Allocated' AND s.int_value >= 0
    GROUP BY ALL
),

-- ROCm may number a kernel's device otherwise than the allocator does.
devices AS (
    SELECT *, count(*) OVER (PARTITION BY host_id) = 1 AS is_alone FROM torch.devices
)

SELECT
    p.* EXCLUDE (host_id, is_alone) REPLACE (coalesce(d.device, p.memory) AS memory),
    h.name AS host,
    try_cast(d.stats['totalGlobalMem'] AS BIGINT) AS capacity_bytes
FROM (SELECT *, count(*) OVER (PARTITION BY host_id, is_device) = 1 AS is_alone FROM peaks) AS p
INNER JOIN _hosts AS h USING (host_id)
LEFT JOIN devices AS d
    ON p.host_id = d.host_id AND p.is_device AND (p.memory = d.device OR p.is_alone AND d.is_alone)
WHERE p.memory IS NOT NULL AND p.is_device IS NOT NULL;
