-- One row per kind of XLA:CPU thunk, which names its instruction.
--
-- reads: xla.device_kinds, xla.instructions, xplane.devices, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'cpu'
INSERT INTO xla.op_names BY NAME
SELECT
    k.kind_id,
    stated_instruction(k.stats) AS hlo_op,
    CASE
        -- XLA folds a transpose into the matmul before it, and keeps the transpose's name.
        WHEN i.opcode = 'dot'
            THEN regexp_replace(i.provenance, '/transpose:(transpose)?$', '/dot_general:')
        WHEN i.name IS NOT NULL THEN coalesce(i.provenance, i.main_op_name || ':')
        ELSE hinted_op_string(k.stats, k.tf_op)
    END AS op_string,
    i.name IS NOT NULL AS is_attributed
FROM xplane.kinds AS k
INNER JOIN xla.device_kinds AS d USING (kind_id)
LEFT JOIN xla.instructions AS i
    ON i.module_id = d.module_id AND i.name = stated_instruction(k.stats)
WHERE k.platform = 'cpu';
