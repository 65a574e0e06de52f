-- One row per host and program that ran, where its id alone does not settle which module is its
-- HLO. A program that was loaded from the persistent cache keeps the id of the process that
-- compiled it, and that id may now be another module's. So a module must have the program's name,
-- and if several do, the instructions that ran decide.
--
-- reads: _hlo_instructions, _hlo_programs, xplane.kinds
-- when: FROM xplane.kinds AS k, _hlo_programs AS p WHERE k.host_id = p.host_id
--   AND k.stats['hlo_module'] = p.name AND k.program_id IS DISTINCT FROM p.program_id
CREATE TABLE xla.program_modules (
    host_id INTEGER,
    program VARCHAR,
    program_id UBIGINT,
    module_id INTEGER,  -- NULL if several fit, and they name the ops differently
    is_certain BOOLEAN  -- FALSE if several fit, so that at most the ops' names are known
);

INSERT INTO xla.program_modules BY NAME
WITH ran AS MATERIALIZED (
    SELECT DISTINCT
        host_id,
        stats['hlo_module'] AS program,
        program_id,
        regexp_replace(stated_instruction(stats), '^command_buffer.*', '') AS name
    FROM xplane.kinds
    WHERE platform IN ('cpu', 'gpu')
),

working_ops AS (
    SELECT module_id, count(*) AS working_ops
    FROM _hlo_instructions
    WHERE is_entry AND does_work(opcode)
    GROUP BY module_id
),

fits AS (
    SELECT
        r.host_id,
        r.program,
        r.program_id,
        p.module_id,
        bool_or(r.program_id IS NOT DISTINCT FROM p.program_id) AS has_its_id,
        count(*) FILTER (r.name <> '' AND i.name IS NULL) AS missing,
        coalesce(min(w.working_ops), 0) - count(DISTINCT i.name) FILTER (i.is_entry) AS unused,
        -- Kernels in a CUDA graph name no instruction, so then only one module may fit.
        bool_or(r.name = '') AS has_graphs,
        if(has_graphs, p.module_id, sum(hash(i.name, i.op_name))) AS naming
    FROM ran AS r
    INNER JOIN _hlo_programs AS p ON r.host_id = p.host_id AND r.program = p.name
    LEFT JOIN _hlo_instructions AS i ON p.module_id = i.module_id AND r.name = i.name
    LEFT JOIN working_ops AS w ON p.module_id = w.module_id
    GROUP BY r.host_id, r.program, r.program_id, p.module_id
),

checked AS (
    SELECT *, bool_or(has_its_id AND missing = 0) OVER same_program AS id_fits
    FROM fits
    WINDOW same_program AS (PARTITION BY host_id, program, program_id)
),

-- If one program's id is stale, no id is trusted among the programs of its name.
judged AS (
    SELECT *, bool_and(id_fits) OVER (PARTITION BY host_id, program) AS ids_are_valid FROM checked
),

best AS (
    FROM judged
    QUALIFY rank() OVER (
            PARTITION BY host_id, program, program_id
            ORDER BY
                ids_are_valid AND has_its_id DESC,
                missing > 0 ASC,
                if(missing > 0 OR has_graphs, 0, unused) ASC
        ) = 1
)

SELECT
    host_id,
    program,
    program_id,
    if(count(DISTINCT naming) = 1, min(module_id), NULL) AS module_id,
    count(*) = 1 AS is_certain
FROM best
GROUP BY host_id, program, program_id;
