-- One row per instruction that ran and instruction that does its work: itself, at depth 0, and all
-- that is fused into it. An async-start stands for the instruction that it wraps.
--
-- reads: _hlo_instructions, xla.device_kinds, xplane.kind_ops
-- when: FROM _hlo_instructions
CREATE TABLE hlo.members AS
WITH RECURSIVE ran AS (
    SELECT DISTINCT d.module_id, k.hlo_op AS name
    FROM xplane.kind_ops AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    WHERE d.is_module_certain
),

tops AS (
    SELECT i.module_id, i.name, coalesce(wrapped.rowid, i.rowid) AS row_id
    FROM _hlo_instructions AS i
    SEMI JOIN ran USING (module_id, name)
    LEFT JOIN _hlo_instructions AS wrapped
        ON
            i.module_id = wrapped.module_id AND wrapped.opcode <> 'parameter'
            AND wrapped.computation_id
            = if(i.opcode = 'async-start', i.called_computation_ids[1], NULL)
    QUALIFY row_number() OVER (
            PARTITION BY i.module_id, i.name ORDER BY i.computation_id ASC, wrapped.position DESC
        ) = 1
),

fused AS MATERIALIZED (
    SELECT f.rowid AS fusion_id, m.rowid AS row_id
    FROM _hlo_instructions AS f
    INNER JOIN _hlo_instructions AS m
        ON f.module_id = m.module_id AND f.called_computation_ids[1] = m.computation_id
    WHERE f.opcode = 'fusion'
),

reached AS (
    SELECT module_id, name, row_id, 0 AS depth FROM tops
    UNION
    SELECT r.module_id, r.name, f.row_id, r.depth + 1
    FROM reached AS r
    INNER JOIN fused AS f ON r.row_id = f.fusion_id
    WHERE r.depth < 8  -- a damaged file may hold a cycle
)

FROM reached;
