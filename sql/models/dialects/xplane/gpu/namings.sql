-- One row per kind of kernel or copy. XLA's names an instruction, and TensorFlow's an op.
--
-- reads: xla.device_kinds, xla.instructions, xplane.devices, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'gpu'
INSERT INTO xla.namings BY NAME
WITH named AS (
    SELECT
        k.*,
        d.module_id,
        stated_instruction(k.stats) AS stated_op,
        -- Inside a CUDA graph only the kernel's name tells: fusion.3 launches fusion_3.
        coalesce(starts_with(stated_op, 'command_buffer'), FALSE) AS in_graph,
        if(in_graph, regexp_replace(k.name, '_(\d+)$', '.\1'), stated_op) AS instruction_name
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    WHERE k.platform = 'gpu'
)

SELECT
    k.kind_id,
    k.in_graph,
    if(k.in_graph, i.name, k.instruction_name) AS hlo_op,
    if(k.stated_op IS NULL, k.tf_op IS NOT NULL, i.name IS NOT NULL AND NOT k.in_graph)
        AS is_attributed,
    CASE
        WHEN i.name IS NOT NULL THEN i.provenance
        WHEN is_attributed THEN k.tf_op
        ELSE hinted_op_string(k.stats, k.tf_op)
    END AS op_string
FROM named AS k
LEFT JOIN xla.instructions AS i ON i.module_id = k.module_id AND i.name = k.instruction_name;
