-- One row per op whose events state its work, as those of Pallas kernels and copies do, with the
-- mean over them.
--
-- reads: _event_kinds, _event_stats, _stat_names, raw.events, xplane.kind_ops, xplane.kinds
-- when: SELECT 1 FROM _stat_names WHERE name IN ('flops', 'model_flops', 'bytes_accessed')
--   UNION ALL SELECT 1 FROM _event_kinds WHERE stats['memcpy_details'] IS NOT NULL
CREATE TABLE xplane.event_work (op_id INTEGER, flops DOUBLE, bytes DOUBLE);

INSERT INTO xplane.event_work BY NAME
WITH stated AS (
    SELECT e.kind_id, n.name, coalesce(s.real_value, s.int_value) AS amount
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    INNER JOIN raw.events AS e USING (event_id)
    WHERE n.name IN ('flops', 'model_flops', 'bytes_accessed')
    UNION ALL
    SELECT kind_id, 'bytes_accessed', k.size
    FROM raw.events
    INNER JOIN (
        SELECT
            kind_id,
            try_cast(regexp_extract(stats['memcpy_details'], '\bsize:(\d+)', 1) AS DOUBLE) AS size
        FROM xplane.kinds
        WHERE size > 0
    ) AS k USING (kind_id)
)

SELECT
    k.op_id,
    round(coalesce(
        avg(s.amount) FILTER (s.name = 'model_flops'), avg(s.amount) FILTER (s.name = 'flops')
    )) AS flops,
    round(avg(s.amount) FILTER (s.name = 'bytes_accessed')) AS bytes
FROM stated AS s
INNER JOIN xplane.kind_ops AS k USING (kind_id)
WHERE s.amount > 0 AND s.amount < 1e30
GROUP BY k.op_id;
