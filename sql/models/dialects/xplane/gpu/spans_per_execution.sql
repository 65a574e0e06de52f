-- One row per instruction that launches several kernels each time it runs. Its executions in a
-- launch are estimated as the count of its rarest kernel, capped by the median count of the
-- instructions in its computation. Outside a loop it runs once.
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
    -- Keeps the ops with several spans in a launch, and the other ops of their loops.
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
