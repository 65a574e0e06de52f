-- One row per instruction that ran, with the bytes that it reads. Of an operand that is only
-- sliced, even after a change of type or layout, that is the slices.
--
-- reads: _hlo_instructions, hlo.arrays, hlo.costs, hlo.members, hlo.operands
CREATE TABLE hlo.bytes_read AS
WITH RECURSIVE uses AS MATERIALIZED (
    SELECT
        o.row_id,
        o.operand_id,
        o.shape,
        o.opcode IN ('bitcast', 'reshape', 'convert', 'transpose', 'copy') AS passes_on,
        if(o.place = 1, c.read_elements, NULL) AS read_elements
    FROM hlo.operands AS o
    INNER JOIN hlo.costs AS c USING (row_id)
),

parameters AS MATERIALIZED (
    SELECT m.module_id, m.name, m.row_id AS parameter_id, i.shape
    FROM hlo.members AS m
    INNER JOIN _hlo_instructions AS i ON m.row_id = i.rowid
    WHERE m.depth = 1 AND i.opcode = 'parameter'
),

aliases AS (
    SELECT parameter_id, parameter_id AS operand_id FROM parameters
    UNION
    SELECT a.parameter_id, u.row_id
    FROM aliases AS a
    INNER JOIN uses AS u USING (operand_id)
    WHERE u.passes_on
),

sliced AS (
    SELECT a.parameter_id, sum(u.read_elements) AS read_elements
    FROM aliases AS a
    INNER JOIN uses AS u USING (operand_id)
    WHERE NOT u.passes_on
    GROUP BY a.parameter_id
    HAVING count(u.read_elements) = count(*)
),

inputs AS (
    SELECT p.module_id, p.name, p.shape, s.read_elements
    FROM parameters AS p
    LEFT JOIN sliced AS s USING (parameter_id)
    UNION ALL
    SELECT m.module_id, m.name, u.shape, u.read_elements
    FROM hlo.members AS m
    INNER JOIN uses AS u USING (row_id)
    ANTI JOIN parameters USING (module_id, name)
    WHERE m.depth = 0
)

SELECT
    i.module_id,
    i.name,
    sum(a.bytes) AS operand_bytes,
    sum(least(a.bytes, ceil(i.read_elements * a.bits / 8))) AS read_bytes
FROM inputs AS i
INNER JOIN hlo.arrays AS a USING (shape)
GROUP BY i.module_id, i.name;
