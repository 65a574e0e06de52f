-- One row per kind of kernel or copy in a CUDA graph. It names the command buffer instead of its
-- instruction, and up to jaxlib 0.6 the buffer is an HLO call. Some in the same graph may name
-- theirs, which helps to place the rest. docs/profilers.md outlines how the models in this
-- folder find the instruction.
--
-- reads: xla.device_kinds, xla.instructions, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'gpu' AND (stats['cuda_graph_id'] IS NOT NULL
--   OR ends_with(name, '.kd') AND coalesce(stats['hlo_op'] ^@ 'while', stats['hlo_module'] <> '')
--   OR regexp_matches(stated_instruction(stats), '^command_buffer|^call(\.|$)'))
CREATE TABLE graphs.kinds (
    kind_id INTEGER,
    module_id INTEGER,
    program_key UBIGINT,  -- a program on a device
    buffer_key UBIGINT,
    kernel VARCHAR,
    hlo_op VARCHAR  -- if it names its instruction
);

INSERT INTO graphs.kinds BY NAME
WITH stated AS (
    SELECT
        kind_id,
        d.module_id,
        d.program,
        hash(d.device_id, d.program, d.program_id) AS program_key,
        regexp_replace(demangled(k.name), '\.kd$', '') AS kernel,
        k.stats['cuda_graph_id'] AS graph_id,
        -- AMD's profiler gives no graph's id, so any kernel of a program may be in one.
        graph_id IS NOT NULL OR ends_with(k.name, '.kd') AND NOT starts_with(k.name, '__amd_')
            AS may_be_in_graph,
        stated_instruction(k.stats) AS hlo_op
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    WHERE k.platform = 'gpu'
),

judged AS (
    SELECT
        k.*,
        i.name IS NOT NULL AS has_hlo,
        coalesce(
            starts_with(k.hlo_op, 'command_buffer')
            OR coalesce(i.opcode, split_part(k.hlo_op, '.', 1)) = 'call'
            OR (
                k.may_be_in_graph AND k.program IS NOT NULL
                AND (k.hlo_op IS NULL OR i.opcode IN ('while', 'conditional'))
            ),
            FALSE
        ) AS is_unnamed,
        -- A buffer may be made into a graph more than once, so its own number is the better key.
        CASE
            WHEN is_unnamed AND regexp_matches(k.hlo_op, '\d$') THEN k.hlo_op
            WHEN is_unnamed THEN coalesce(k.graph_id, '')
        END AS buffer
    FROM stated AS k
    LEFT JOIN xla.instructions AS i ON k.module_id = i.module_id AND k.hlo_op = i.name
)

SELECT
    kind_id,
    module_id,
    program_key,
    hash(program_key, coalesce(buffer, min(buffer) OVER same_graph)) AS buffer_key,
    kernel,
    if(is_unnamed, NULL, hlo_op) AS hlo_op
FROM judged
WINDOW same_graph AS (PARTITION BY program_key, graph_id)
QUALIFY is_unnamed OR (has_hlo AND graph_id IS NOT NULL AND bool_or(is_unnamed) OVER same_graph);
