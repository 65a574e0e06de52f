-- One row per member other than a parameter, with the shapes of its result and its operands.
-- `update_shape` is what it writes into its first operand, if it works in place.
--
-- reads: _hlo_instructions, hlo.members, hlo.operands
CREATE TABLE hlo.member_shapes AS
WITH listed AS (
    SELECT row_id, list({ 'place': place, 'shape': shape }) AS found
    FROM hlo.operands
    GROUP BY row_id
)

SELECT
    i.rowid AS row_id,
    i.* EXCLUDE (run_id, name, op_type, source, operand_ids, position, frame_id),
    coalesce(list_transform(list_sort(l.found), LAMBDA each: each['shape']), []) AS operands,
    CASE i.opcode
        WHEN 'dynamic-update-slice' THEN operands[2]
        WHEN 'scatter' THEN operands[-1]
    END AS update_shape,
    i.opcode = 'scaled-dot'
    OR coalesce(i.detail IN ('__cudnn$blockScaledDot', '__op$block_scaled_dot'), FALSE)
        AS is_scaled,
    i.opcode = 'custom-call'
    AND (is_scaled OR regexp_matches(coalesce(i.detail, ''), '^__(cublas|cudnn\$conv)'))
        AS is_library
FROM _hlo_instructions AS i
LEFT JOIN listed AS l ON i.rowid = l.row_id
WHERE i.opcode <> 'parameter' AND i.rowid IN (SELECT m.row_id FROM hlo.members AS m);
