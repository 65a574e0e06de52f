-- One row per instruction that ran, with its work by the HLO.
--
-- reads: _hlo_instructions, hlo.arrays, hlo.bytes_read, hlo.costs, hlo.member_shapes, hlo.members
-- when: FROM _hlo_instructions
CREATE TABLE hlo.work (
    module_id INTEGER,
    name VARCHAR,
    op_class VARCHAR,
    operand_shapes VARCHAR,
    operands VARCHAR[],
    dtype VARCHAR,
    dtype_bits INTEGER,
    precision VARCHAR,
    work_shape VARCHAR,
    size_key VARCHAR,
    flops DOUBLE,
    bytes DOUBLE,
    operand_bytes DOUBLE,
    result_bytes DOUBLE,
    group_size INTEGER,
    is_library BOOLEAN,
    unknown_because VARCHAR
);

INSERT INTO hlo.work BY NAME
WITH fused AS (
    SELECT
        m.module_id,
        m.name,
        min(m.row_id) FILTER (m.depth = 0) AS row_id,
        arg_max(
            m.row_id, (c.tier, if(c.tier = 5, c.flops, c.weight), c.dtype_bits, c.instruction_id)
        ) AS main_id,
        if(count(c.flops) = count(*), sum(c.flops), NULL) AS flops,
        sum(c.unwritten_bytes) AS unwritten_bytes,
        min(c.unknown_because) AS unknown_because
    FROM hlo.members AS m
    INNER JOIN hlo.costs AS c USING (row_id)
    GROUP BY m.module_id, m.name
)

SELECT
    module_id,
    f.name,
    main.op_class,
    array_to_string(s.operands, ', ') AS operand_shapes,
    s.operands,
    main.dtype,
    main.dtype_bits,
    main.precision,
    main.work_shape,
    main.size_key,
    f.flops,
    coalesce(r.operand_bytes, 0) AS operand_bytes,
    -- The result of an asynchronous start is a tuple that repeats its operands.
    a.bytes - if(regexp_matches(s.opcode, '(copy|gather|permute)-start'), r.operand_bytes, 0)
        AS result_bytes,
    CASE
        WHEN s.stated_bytes_accessed IS NOT NULL THEN s.stated_bytes_accessed
        WHEN f.unknown_because IS NULL
            THEN coalesce(r.read_bytes, 0) + if(
                    result_bytes > f.unwritten_bytes, result_bytes - f.unwritten_bytes, result_bytes
                )
    END AS bytes,
    if(main.op_class = 'communication', head.group_size, NULL) AS group_size,
    s.is_library,
    f.unknown_because
FROM fused AS f
INNER JOIN hlo.member_shapes AS s USING (module_id, row_id)
INNER JOIN hlo.arrays AS a USING (shape)
INNER JOIN hlo.costs AS main ON f.main_id = main.row_id
INNER JOIN (SELECT row_id, group_size FROM hlo.member_shapes) AS head ON f.main_id = head.row_id
LEFT JOIN hlo.bytes_read AS r USING (module_id, name);
