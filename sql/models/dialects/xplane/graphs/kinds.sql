-- One row per kind of kernel or copy in a CUDA graph. It names the command buffer instead of its
-- instruction, and up to jaxlib 0.6 the buffer is an HLO call. docs/figures.md outlines how the
-- models in this folder find the instruction.
--
-- reads: xla.device_kinds, xla.instructions, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'gpu' AND (stats['cuda_graph_id'] IS NOT NULL
--   OR regexp_matches(stated_instruction(stats), '^command_buffer|^call(\.|$)'))
CREATE TABLE graphs.kinds (
    kind_id INTEGER,
    module_id INTEGER,
    program_key UBIGINT,  -- a program on a device
    buffer_key UBIGINT,
    kernel VARCHAR
);

INSERT INTO graphs.kinds BY NAME
WITH stated AS (
    SELECT k.kind_id, k.name, k.stats, stated_instruction(k.stats) AS hlo_op
    FROM xplane.kinds AS k
    WHERE k.platform = 'gpu'
)

SELECT
    kind_id,
    d.module_id,
    hash(d.device_id, d.program, d.program_id) AS program_key,
    -- A buffer may be made into a graph more than once, so its own number is the better key.
    hash(program_key, if(regexp_matches(k.hlo_op, '\d$'), k.hlo_op, k.stats['cuda_graph_id']))
        AS buffer_key,
    regexp_replace(k.name, '\.kd$', '') AS kernel
FROM stated AS k
INNER JOIN xla.device_kinds AS d USING (kind_id)
LEFT JOIN xla.instructions AS i ON d.module_id = i.module_id AND k.hlo_op = i.name
WHERE
    starts_with(k.hlo_op, 'command_buffer')
    OR coalesce(i.opcode, split_part(k.hlo_op, '.', 1)) = 'call'
    OR (
        k.stats['cuda_graph_id'] IS NOT NULL AND d.program IS NOT NULL
        AND (k.hlo_op IS NULL OR i.opcode IN ('while', 'conditional'))
    );
