-- One row per instruction that is not differentiated, and depends on a gradient. JAX gives an
-- optimizer's ops no name of their own, so this is how they are found.
--
-- reads: _hlo_instructions, xplane.paths
-- when: FROM xplane.paths WHERE phase = 'backward'
CREATE TABLE hlo.gradient_consumers (module_id INTEGER, name VARCHAR);

INSERT INTO hlo.gradient_consumers BY NAME
WITH RECURSIVE instructions AS MATERIALIZED (
    SELECT
        rowid AS row_id,
        module_id,
        computation_id,
        instruction_id,
        coalesce(contains(op_name, 'transpose('), FALSE) AS is_gradient,
        coalesce(contains(op_name, 'jvp('), FALSE) AS is_differentiated
    FROM _hlo_instructions
),

users AS MATERIALIZED (
    SELECT rowid AS row_id, module_id, computation_id, operand_ids, called_computation_ids
    FROM _hlo_instructions
    WHERE rowid IN (SELECT i.row_id FROM instructions AS i WHERE NOT i.is_differentiated)
),

flows AS MATERIALIZED (
    SELECT i.row_id AS from_id, u.row_id AS to_id, i.is_gradient
    FROM (SELECT *, unnest(operand_ids) AS instruction_id FROM users) AS u
    INNER JOIN instructions AS i USING (module_id, computation_id, instruction_id)
    UNION ALL
    SELECT i.row_id, u.row_id, i.is_gradient
    FROM (
        SELECT row_id, module_id, unnest(called_computation_ids) AS computation_id FROM users
    ) AS u
    INNER JOIN (FROM instructions WHERE is_gradient) AS i USING (module_id, computation_id)
),

reached AS (
    SELECT to_id FROM flows WHERE is_gradient
    UNION
    SELECT f.to_id FROM reached AS r INNER JOIN flows AS f ON r.to_id = f.from_id
)

SELECT module_id, name FROM _hlo_instructions WHERE rowid IN (FROM reached);
