-- One row per kernel, launch configuration and op.
--
-- reads: contract.ops, damage.spans, torch.device_events, torch.kernel_uses, torch.kinds
INSERT INTO _kernels BY NAME
WITH totals AS (
    SELECT
        use_id,
        count(*) AS occurrences,
        sum(end_ps - start_ps) AS total_ps,
        min(end_ps - start_ps) AS min_ps,
        max(end_ps - start_ps) AS max_ps
    FROM torch.device_events
    ANTI JOIN damage.spans AS d ON span_of(event_id, 1) = d.span_id
    WHERE role = 'kernel' AND end_ps > start_ps
    GROUP BY use_id
)

SELECT
    k.run_id,
    k.name AS kernel_name,
    if(o.kind = 'op', o.op_name, '') AS op_name,
    trim(k.stats['grid'], '[]') AS grid,
    trim(k.stats['block'], '[]') AS block,
    try_cast(k.stats['registers per thread'] AS UINTEGER) AS registers,
    try_cast(k.stats['shared memory'] AS UINTEGER) AS static_shared_bytes,
    0 AS dynamic_shared_bytes,
    max(try_cast(k.stats['est. achieved occupancy %'] AS DOUBLE)) AS occupancy_pct,
    sum(t.occurrences) AS occurrences,
    sum(t.total_ps) AS total_ps,
    min(t.min_ps) AS min_ps,
    max(t.max_ps) AS max_ps
FROM totals AS t
INNER JOIN torch.kernel_uses USING (use_id)
INNER JOIN torch.kinds AS k USING (kind_id)
INNER JOIN contract.ops AS o USING (op_id)
WHERE lower(k.stats['cat']) = 'kernel'
GROUP BY ALL;
