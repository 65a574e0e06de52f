-- One row per kind of kernel or copy. XLA's kernels name an instruction, and TensorFlow's an op. A
-- kernel in a CUDA graph falls back on this row if the models in ../graphs cannot name it.
--
-- reads: graphs.kinds, xla.device_kinds, xla.instructions, xplane.devices, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'gpu'
INSERT INTO xla.op_names BY NAME
WITH named AS (
    SELECT
        k.*,
        d.module_id,
        g.kind_id IS NOT NULL AND g.hlo_op IS NULL AS in_graph,
        if(in_graph, NULL, stated_instruction(k.stats)) AS hlo_op,
        hinted_op_string(k.stats, k.tf_op) AS hint
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    LEFT JOIN graphs.kinds AS g USING (kind_id)
    WHERE k.platform = 'gpu'
)

SELECT
    k.kind_id,
    k.in_graph,
    k.hlo_op,
    NOT k.in_graph AND if(k.hlo_op IS NULL, k.tf_op IS NOT NULL, i.name IS NOT NULL)
        AS is_attributed,
    CASE
        WHEN i.name IS NOT NULL THEN i.provenance
        WHEN is_attributed THEN k.tf_op
        -- A kernel with no name of its own inherits that of the loop or branch around it.
        WHEN NOT k.in_graph AND NOT regexp_matches(k.hint, '/(while|cond):$') THEN k.hint
    END AS op_string
FROM named AS k
LEFT JOIN xla.instructions AS i ON i.module_id = k.module_id AND i.name = k.hlo_op;
