-- One row per instruction that launches several kernels. In a launch, it ran no more often than its
-- rarest kernel, nor than most instructions beside it, and just once if it is in no loop.
--
-- reads: _hlo_instructions, gpu.launch_events, xla.device_kinds, xplane.kind_ops
-- when: FROM _hlo_instructions
INSERT INTO contract.spans_per_execution BY NAME
WITH repeated AS (
    SELECT op_id FROM gpu.launch_events GROUP BY launch_id, op_id HAVING count(*) > 1
),

kernels AS (
    SELECT k.kind_id, k.op_index, k.op_id, k.event_name, i.computation_id, i.is_entry
    FROM xplane.kind_ops AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    INNER JOIN _hlo_instructions AS i ON d.module_id = i.module_id AND k.hlo_op = i.name
    -- Only an op with several kernels in a launch may qualify, and those beside it in a loop count.
    QUALIFY bool_or(k.op_id IN (FROM repeated)) OVER (
            PARTITION BY i.computation_id, if(i.is_entry, k.op_id, NULL)
        )
),

by_kernel AS (
    SELECT e.launch_id, k.op_id, k.computation_id, k.is_entry, count(*) AS spans
    FROM gpu.launch_events AS e
    INNER JOIN kernels AS k USING (kind_id, op_index)
    GROUP BY e.launch_id, k.op_id, k.computation_id, k.is_entry, hash(k.event_name)
),

by_launch AS (
    SELECT
        op_id,
        sum(spans) / least(
            if(is_entry, 1, min(spans)),
            median(min(spans)) OVER (PARTITION BY launch_id, computation_id)
        ) AS spans
    FROM by_kernel
    GROUP BY launch_id, op_id, computation_id, is_entry
)

-- The upper median, as a launch that the capture cut has fewer.
SELECT op_id, round(-quantile_disc(-spans, 0.5)) AS spans
FROM by_launch
GROUP BY op_id
HAVING round(-quantile_disc(-spans, 0.5)) > 1;
