-- One row per instruction that may launch kernels in a graph, numbered as they first run, with
-- loops and calls written out once. XLA compiles identical fusions once, and names the kernel
-- after one of them, so those share a class.
--
-- reads: _hlo_instructions, graphs.kinds, xla.device_kinds, xla.instructions, xplane.kinds
-- when: FROM graphs.kinds WHERE module_id IS NOT NULL
CREATE TABLE graphs.schedule AS
WITH RECURSIVE hlo AS MATERIALIZED (
    FROM _hlo_instructions WHERE module_id IN (SELECT g.module_id FROM graphs.kinds AS g)
),

calls AS MATERIALIZED (
    SELECT
        module_id,
        computation_id,
        position,
        opcode,
        unnest(called_computation_ids) AS called_id,
        -- A loop lists its body before its condition.
        generate_subscripts(called_computation_ids, 1) * if(opcode = 'while', -1, 1) AS turn
    FROM hlo
    WHERE opcode IN ('while', 'call', 'conditional', 'async-start')
),

computations AS (
    SELECT DISTINCT
        module_id, computation_id, []::BIGINT[] AS path, FALSE AS in_loop, FALSE AS in_branch
    FROM hlo
    WHERE is_entry
    UNION ALL
    SELECT
        module_id,
        c.called_id,
        p.path || [c.position, c.turn],
        p.in_loop OR c.opcode = 'while',
        p.in_branch OR c.opcode = 'conditional'
    FROM computations AS p
    INNER JOIN calls AS c USING (module_id, computation_id)
    WHERE len(p.path) < 40  -- a damaged file may hold a cycle
),

contents AS (
    SELECT
        module_id,
        computation_id,
        sum(hash(opcode, shape)) AS content,
        bool_or(opcode = 'dot') AS holds_dot
    FROM hlo
    GROUP BY ALL
),

elsewhere AS (
    SELECT DISTINCT d.module_id, stated_instruction(k.stats) AS name
    FROM xplane.kinds AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    ANTI JOIN graphs.kinds USING (kind_id)
),

launchers AS (
    SELECT
        i.module_id,
        i.computation_id,
        i.name,
        i.opcode,
        i.position,
        c.path,
        c.in_loop,
        c.in_branch,
        named.kernel,
        e.name IS NOT NULL AS ran_elsewhere,
        hash(i.opcode, i.detail, i.shape, fused.content)::VARCHAR AS fingerprint,
        library_class(class_of_kernel(i.detail), i.detail) AS by_target,
        string_split(plain_name(i.op_name), '/')[-1] AS primitive,
        CASE
            WHEN collective_in(i.opcode) IS NOT NULL THEN 'collective'
            WHEN by_target <> 'other' THEN by_target
            WHEN fused.holds_dot THEN 'matmul'
            WHEN i.opcode IN ('fusion', 'custom-call')
                THEN library_class(class_of_operator(primitive), primitive)
            ELSE library_class(class_of_operator(i.opcode), i.opcode)
        END AS library
    FROM hlo AS i
    INNER JOIN computations AS c USING (module_id, computation_id)
    LEFT JOIN contents AS fused
        ON i.module_id = fused.module_id AND i.called_computation_ids[1] = fused.computation_id
    LEFT JOIN (SELECT DISTINCT module_id, kernel FROM graphs.kinds) AS named
        ON
            i.module_id = named.module_id
            AND regexp_replace(i.name, '\W', '_', 'g') = named.kernel
            AND i.opcode <> 'sort'  -- whose many kernels are numbered like other sorts
    LEFT JOIN elsewhere AS e ON i.module_id = e.module_id AND i.name = e.name
    WHERE
        does_work(i.opcode) AND NOT ends_with(i.opcode, '-done')
        AND i.opcode NOT IN ('while', 'call', 'conditional', 'async-start')
    QUALIFY row_number() OVER (PARTITION BY i.module_id, i.name ORDER BY c.path) = 1
),

-- Drops instructions that ran outside graphs, unless all did, as in a first execution.
in_graphs AS (
    SELECT
        *,
        count(kernel) OVER (PARTITION BY module_id, fingerprint) > 0 AS is_compiled
    FROM launchers
    QUALIFY NOT ran_elsewhere OR bool_and(ran_elsewhere) OVER (PARTITION BY module_id)
        OR kernel IS NOT NULL
)

SELECT
    module_id,
    s.computation_id,
    name,
    s.kernel,  -- if one is named after it
    s.in_loop,
    s.in_branch,
    s.is_compiled,
    s.opcode = 'fusion' AS is_fusion,
    s.position IS NOT NULL AS is_scheduled,  -- not in a run that the first release read
    if(s.is_compiled, s.fingerprint, s.library) AS class,
    -- It ran outside graphs, and is kept only because identical fusions share its kernel.
    s.ran_elsewhere AND NOT bool_and(s.ran_elsewhere) OVER (PARTITION BY module_id)
        AS is_outside_graph,
    row_number() OVER (PARTITION BY module_id ORDER BY s.path || [s.position], name) AS slot,
    coalesce(nullif(i.op_name, ''), name) AS op_name
FROM in_graphs AS s
INNER JOIN xla.instructions AS i USING (module_id, name);
