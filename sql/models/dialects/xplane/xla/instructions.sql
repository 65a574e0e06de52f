-- One row per HLO instruction that an event may name, with its fusion members and its caller.
--
-- reads: _hlo_instructions, xla.user_frames, xplane.kinds, xplane.planes
-- when: FROM xplane.planes
CREATE TABLE xla.instructions AS
WITH calls AS (
    SELECT
        module_id,
        name,
        opcode,
        computation_id AS own_computation_id,
        unnest(called_computation_ids) AS computation_id
    FROM _hlo_instructions
),

opcodes AS MATERIALIZED (
    SELECT opcode, collective_in(opcode) AS collective, is_elementwise(opcode) AS is_elementwise
    FROM (SELECT DISTINCT opcode FROM _hlo_instructions)
),

collectives AS (
    SELECT module_id, computation_id, collective
    FROM _hlo_instructions
    INNER JOIN opcodes USING (opcode)
    WHERE collective IS NOT NULL AND is_host_transfer IS NOT TRUE
),

-- Up to two calls deep: a collective on the SparseCore is in a call in an async-start.
holders AS (
    SELECT c.module_id, c.name, min(held.collective) AS collective
    FROM calls AS c
    INNER JOIN (
        FROM collectives
        UNION ALL
        SELECT module_id, w.own_computation_id, k.collective
        FROM calls AS w
        INNER JOIN collectives AS k USING (module_id, computation_id)
        WHERE w.opcode IN ('call', 'fusion')
    ) AS held USING (module_id, computation_id)
    WHERE c.opcode IN ('fusion', 'async-start')
    GROUP BY ALL
),

members AS (
    SELECT
        c.module_id,
        c.name,
        list_transform(
            list_sort(list({ 'id': m.instruction_id, 'name': m.name })), LAMBDA each: each['name']
        ) AS fusion_members,
        list_sort(list_distinct(list(m.op_name) FILTER (m.op_name <> ''))) AS member_op_names,
        -- The member to name a fusion after, if it has no name of its own.
        arg_max(
            { 'op_name': m.op_name, 'frame_id': m.frame_id },
            (m.opcode IN ('dot', 'convolution'), m.instruction_id)
        ) FILTER (m.op_name <> '') AS main,
        bool_or(m.opcode IN ('dot', 'ragged-dot', 'convolution')) AS holds_matmul
    FROM calls AS c
    INNER JOIN _hlo_instructions AS m USING (module_id, computation_id)
    WHERE c.opcode IN ('fusion', 'async-start') AND m.opcode <> 'parameter'
    GROUP BY ALL
),

callers AS (
    SELECT module_id, computation_id, min(name) AS caller
    FROM calls
    WHERE opcode IN ('while', 'call', 'conditional')
    GROUP BY ALL
),

starts AS (
    SELECT module_id, computation_id, instruction_id, min(name) AS name
    FROM _hlo_instructions
    WHERE ends_with(opcode, '-start')
    GROUP BY ALL
),

-- Most instructions are inside fusions, and never run by themselves.
wanted AS (
    SELECT name
    FROM _hlo_instructions
    ANTI JOIN (SELECT module_id, computation_id FROM calls WHERE opcode = 'fusion')
        USING (module_id, computation_id)
    UNION ALL
    SELECT unnest([stated_instruction(stats), coalesce(nullif(display_name, ''), name)])
    FROM xplane.kinds
),

firsts AS (
    SELECT arg_min(rowid, computation_id) AS row_id
    FROM _hlo_instructions
    SEMI JOIN wanted USING (name)
    GROUP BY module_id, name
)

SELECT
    i.module_id,
    i.name,
    i.opcode,
    i.shape,
    i.source,
    i.is_entry,
    i.op_name,
    members.fusion_members,
    members.member_op_names,
    members.main['op_name'] AS main_op_name,
    members.holds_matmul,
    i.is_host_transfer,
    frames.user_source,
    callers.caller,
    started.name AS started_by,
    CASE
        WHEN i.op_name IN ('XLA_Args', 'XLA_Retvals') THEN i.op_name || ':' || i.op_name
        WHEN i.op_name <> '' OR i.op_type <> '' THEN i.op_name || ':' || i.op_type
    END AS provenance,
    coalesce(holders.collective, started_holders.collective) AS held_collective,
    CASE
        WHEN i.opcode = 'fusion' THEN concat_ws(' ', nullif(lower(i.detail[2:]), ''), 'fusion')
        WHEN i.opcode = 'convolution' THEN concat_ws(' ', i.opcode, i.detail)
        WHEN i.opcode IN ('copy', 'reshape', 'transpose') THEN 'data formatting'
        WHEN o.is_elementwise OR i.opcode = 'constant' THEN 'non-fusion elementwise'
        ELSE i.opcode
    END AS category
FROM (FROM _hlo_instructions WHERE rowid IN (FROM firsts)) AS i
INNER JOIN opcodes AS o USING (opcode)
LEFT JOIN members USING (module_id, name)
LEFT JOIN holders USING (module_id, name)
LEFT JOIN callers USING (module_id, computation_id)
LEFT JOIN xla.user_frames AS frames
    ON
        frames.module_id = i.module_id
        AND frames.frame_id = coalesce(i.frame_id, members.main['frame_id'])
LEFT JOIN starts AS started
    ON
        started.module_id = i.module_id
        AND started.computation_id = i.computation_id
        AND started.instruction_id = if(ends_with(i.opcode, '-done'), i.operand_ids[1], NULL)
LEFT JOIN holders AS started_holders
    ON started_holders.module_id = started.module_id AND started_holders.name = started.name;
