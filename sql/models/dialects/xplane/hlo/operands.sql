-- One row per member and operand.
--
-- reads: _hlo_instructions, hlo.members
CREATE TABLE hlo.operands AS
SELECT u.row_id, u.opcode, u.place, o.rowid AS operand_id, o.shape
FROM (
    SELECT
        rowid AS row_id,
        module_id,
        computation_id,
        opcode,
        unnest(operand_ids) AS instruction_id,
        generate_subscripts(operand_ids, 1) AS place
    FROM _hlo_instructions
    WHERE rowid IN (SELECT m.row_id FROM hlo.members AS m)
) AS u
INNER JOIN _hlo_instructions AS o USING (module_id, computation_id, instruction_id);
