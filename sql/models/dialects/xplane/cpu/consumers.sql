-- One row per op whose end marker came late, and op that cannot start until it has ended: one that
-- takes its result, or the op itself in the next iteration of a loop.
--
-- reads: _hlo_instructions, cpu.marked_thunks, xla.device_kinds, xplane.kind_ops
-- when: FROM cpu.marked_thunks WHERE marker_ps IS NOT NULL
CREATE TABLE cpu.consumers AS
WITH RECURSIVE ops AS MATERIALIZED (
    SELECT DISTINCT o.op_id, i.module_id, i.computation_id, i.instruction_id
    FROM xplane.kind_ops AS o
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    INNER JOIN _hlo_instructions AS i ON d.module_id = i.module_id AND o.hlo_op = i.name
    WHERE o.platform = 'cpu'
),

-- A result is followed through a tuple only to instructions that take the whole tuple.
uses AS MATERIALIZED (
    SELECT
        module_id, computation_id, instruction_id AS user_id, opcode,
        unnest(operand_ids) AS instruction_id
    FROM _hlo_instructions
    SEMI JOIN ops USING (module_id, computation_id)
),

reached AS (
    SELECT *, '' AS opcode
    FROM ops
    WHERE op_id IN (SELECT t.op_id FROM cpu.marked_thunks AS t WHERE t.marker_ps IS NOT NULL)
    UNION
    SELECT r.op_id, module_id, computation_id, u.user_id, u.opcode
    FROM reached AS r
    INNER JOIN uses AS u USING (module_id, computation_id, instruction_id)
    WHERE
        (r.opcode = '' OR NOT does_work(r.opcode))
        AND NOT (r.opcode = 'tuple' AND u.opcode = 'get-tuple-element')
)

SELECT DISTINCT r.op_id, consumer.op_id AS consumer_id
FROM reached AS r
INNER JOIN ops AS consumer USING (module_id, computation_id, instruction_id);
