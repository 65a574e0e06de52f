-- One row per host and memory whose allocator recorded events, with the most that was in use at one
-- of them.
--
-- reads: _event_stats, _hosts, _stat_names, raw.events, xplane.kinds
-- when: FROM _stat_names WHERE name = 'bytes_allocated'
INSERT INTO _memories BY NAME
WITH readings AS (
    SELECT
        s.event_id,
        sum(s.int_value) FILTER (n.name IN ('bytes_allocated', 'bytes_reserved')) AS used,
        sum(s.int_value) FILTER (n.name = 'bytes_available') AS available,
        min(s.int_value) FILTER (n.name = 'index_on_host') AS ordinal
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name IN ('bytes_allocated', 'bytes_reserved', 'bytes_available', 'index_on_host')
    GROUP BY s.event_id
)

SELECT
    k.run_id,
    h.name AS host,
    coalesce(
        'TPU:' || r.ordinal,
        regexp_replace(k.stats['allocator_name'], '^GPU_(\d+)_bfc$', 'GPU:\1'),
        'device ' || k.stats['device_ordinal'],
        'device'
    ) AS memory,
    NOT regexp_matches(memory, '(?i)host|cpu') AS is_device,
    max(r.used) AS peak_bytes,
    arg_max(r.used + r.available, (r.used, r.event_id)) AS capacity_bytes
FROM readings AS r
INNER JOIN raw.events USING (event_id)
INNER JOIN xplane.kinds AS k USING (kind_id)
INNER JOIN _hosts AS h USING (host_id)
WHERE
    k.name IN ('MemoryAllocation', 'MemoryDeallocation')
    AND r.used BETWEEN 0 AND 1e18 AND coalesce(r.available, 0) BETWEEN 0 AND 1e18
GROUP BY k.run_id, h.name, memory;
