-- One row per kernel, launch configuration and op.
--
-- reads: contract.ops, damage.spans, gpu.events, xplane.kind_ops, xplane.kinds
INSERT INTO _kernels BY NAME
WITH totals AS (
    SELECT
        kind_id,
        op_index,
        sum(greatest(e.occurrences, 1)) AS occurrences,
        sum(duration_ps) AS total_ps,
        min(duration_ps) FILTER (e.occurrences IS NULL) AS min_ps,
        max(duration_ps) FILTER (e.occurrences IS NULL) AS max_ps
    FROM gpu.events AS e
    ANTI JOIN damage.spans AS d ON span_of(event_id, 0) = d.span_id
    WHERE duration_ps > 0
    GROUP BY kind_id, op_index
),

launched AS (
    SELECT
        t.*,
        k.run_id,
        o.event_name AS kernel_name,
        if(o.op_string IS NULL AND o.stands_for IS NULL, '', o.op_name) AS op_name,
        named.display_name,
        ' ' || regexp_replace(k.stats['kernel_details'], '\s', ' ', 'g') AS details
    FROM totals AS t
    INNER JOIN xplane.kinds AS k USING (kind_id)
    INNER JOIN xplane.kind_ops AS o USING (kind_id, op_index)
    INNER JOIN contract.ops AS named USING (op_id)
    WHERE k.stats['kernel_details'] IS NOT NULL
)

SELECT
    run_id,
    kernel_name,
    op_name,
    coalesce(nullif(regexp_extract(details, ' grid:(\S+)', 1), ''), '1,1,1') AS grid,
    coalesce(nullif(regexp_extract(details, ' block:(\S+)', 1), ''), '1,1,1') AS block,
    coalesce(try_cast(regexp_extract(details, ' regs:(\d+)', 1) AS UINTEGER), 0) AS registers,
    coalesce(try_cast(regexp_extract(details, ' static_shared:(\d+)', 1) AS UINTEGER), 0)
        AS static_shared_bytes,
    coalesce(try_cast(regexp_extract(details, ' dynamic_shared:(\d+)', 1) AS UINTEGER), 0)
        AS dynamic_shared_bytes,
    max(try_cast(regexp_extract(details, ' occ_pct:(\S+)', 1) AS DOUBLE)) AS occupancy_pct,
    -- One NCCL kernel may serve several collectives, and is then none of them.
    if(min(display_name) = max(display_name), min(display_name), NULL) AS display_name,
    sum(occurrences) AS occurrences,
    sum(total_ps) AS total_ps,
    min(min_ps) AS min_ps,
    max(max_ps) AS max_ps
FROM launched
GROUP BY ALL;
