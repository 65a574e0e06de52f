-- One row per HLO instruction that an event may name, with its fusion members and its caller.
--
-- reads: _hlo_instructions, _planes
-- when: FROM _planes
CREATE TABLE xla.instructions AS
WITH calls AS (
    SELECT module_id, name, opcode, unnest(called_computation_ids) AS computation_id
    FROM _hlo_instructions
),

members AS (
    SELECT
        c.module_id,
        c.name,
        list(m.name ORDER BY m.instruction_id, m.name) AS fusion_members,
        list_sort(list(DISTINCT m.op_name) FILTER (m.op_name <> '')) AS member_op_names,
        -- The member that a fusion without a name of its own is most fairly named after.
        arg_max(m.op_name, (m.opcode IN ('dot', 'convolution'), m.instruction_id))
        FILTER (m.op_name <> '') AS main_op_name,
        bool_or(is_collective(m.opcode)) AS holds_collective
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
    members.main_op_name,
    callers.caller,
    started.name AS started_by,
    CASE
        WHEN i.op_name IN ('XLA_Args', 'XLA_Retvals') THEN i.op_name || ':' || i.op_name
        WHEN i.op_name <> '' OR i.op_type <> '' THEN i.op_name || ':' || i.op_type
    END AS provenance,
    is_collective(i.opcode)
    OR coalesce(members.holds_collective OR started_members.holds_collective, FALSE)
        AS is_collective,
    CASE
        WHEN i.opcode = 'fusion' THEN concat_ws(' ', nullif(lower(i.detail[2:]), ''), 'fusion')
        WHEN i.opcode = 'convolution' THEN concat_ws(' ', i.opcode, i.detail)
        WHEN i.opcode IN ('copy', 'reshape', 'transpose') THEN 'data formatting'
        WHEN regexp_full_match(
                i.opcode,
                'abs|acosh?|add|and|asinh?|atan[2h]|bitcast-convert|cbrt|ceil|clamp|compare'
                || '|complex|constant|convert|cos(h|ine)|count-leading-zeros|divide|erf'
                || '|exponential(-minus-one)?|floor|imag|is-finite|log(-plus-one|istic)?|maximum'
                || '|minimum|multiply|negate|not|or|popcnt|power|real|reduce-precision|remainder'
                || '|round-nearest-.*|r?sqrt|select|shift-.*|sign|sin[eh]|stochastic-convert'
                || '|subtract|tanh?|xor'
            ) THEN 'non-fusion elementwise'
        ELSE i.opcode
    END AS category
FROM _hlo_instructions AS i
LEFT JOIN members USING (module_id, name)
LEFT JOIN callers USING (module_id, computation_id)
LEFT JOIN _hlo_instructions AS started
    ON
        started.module_id = i.module_id
        AND started.computation_id = i.computation_id
        AND ends_with(started.opcode, '-start')
        AND started.instruction_id = if(ends_with(i.opcode, '-done'), i.operand_ids[1], NULL)
LEFT JOIN members AS started_members
    ON started_members.module_id = started.module_id AND started_members.name = started.name
QUALIFY row_number() OVER (PARTITION BY i.module_id, i.name ORDER BY i.computation_id) = 1;
