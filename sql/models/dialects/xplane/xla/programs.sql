-- One row per run and launched program. JAX names a program after its function.
--
-- reads: _hlo_instructions, contract.launches, xla.device_kinds, xplane.devices
INSERT INTO contract.programs BY NAME
WITH launched AS (
    SELECT d.run_id, l.program, l.program_id, min(h.module_id) AS module_id
    FROM (SELECT DISTINCT device_id, program, program_id FROM contract.launches) AS l
    INNER JOIN xplane.devices AS d USING (device_id)
    LEFT JOIN (
        SELECT DISTINCT device_id, program_id, program, module_id
        FROM xla.device_kinds
        WHERE is_module_certain
    ) AS h USING (device_id, program_id, program)
    WHERE l.program IS NOT NULL
    GROUP BY ALL
),

inputs AS (
    SELECT module_id, shape || if(count(*) > 1, ' x' || count(*), '') AS shapes
    FROM _hlo_instructions
    WHERE is_entry AND opcode = 'parameter'
    GROUP BY module_id, shape
)

SELECT
    run_id,
    program,
    program_id,
    if(starts_with(program, 'jit_'), program[5:], NULL) AS alias,
    CASE
        WHEN module_id IN (SELECT i.module_id FROM _hlo_instructions AS i WHERE i.is_entry)
            THEN coalesce(string_agg(shapes, ', ' ORDER BY shapes), '')
    END AS input_shapes
FROM launched
LEFT JOIN inputs USING (module_id)
GROUP BY run_id, program, program_id, module_id;
