-- One row per op on a TPU, with what its event says beyond FLOPs and bytes. The event's name is the
-- instruction's text, in which S(5) marks the host's memory, and any other S the chip's own.
--
-- reads: xplane.devices, xplane.kind_ops, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'tpu'
CREATE TABLE tpu.stated_work (
    op_id INTEGER,
    operands VARCHAR[],
    results VARCHAR[],
    group_size INTEGER,
    direction VARCHAR,
    memory_bytes DOUBLE
);

INSERT INTO tpu.stated_work BY NAME
WITH firsts AS (
    SELECT
        o.op_id,
        o.opcode,
        o.bytes_accessed,
        k.name,
        k.name_stats['memory_access_breakdown'] AS breakdown,
        coalesce(regexp_full_match(breakdown, '(0a[\da-f]+)?'), FALSE) AS has_breakdown,
        -- Parsing the text is slow, so it is skipped where the HLO has the same facts.
        regexp_extract(
            if(o.has_hlo AND has_breakdown AND NOT contains(k.name, 'S(5)'), '', k.name),
            '^%.*? = (.*?[\]})]) [a-z][a-z-]*\((.*?)\)(?:, [a-z_]+=|$)',
            ['result', 'operands']
        ) AS parts
    FROM (
        FROM xplane.kind_ops
        WHERE platform = 'tpu'
        QUALIFY row_number() OVER (PARTITION BY op_id ORDER BY kind_id) = 1
    ) AS o
    INNER JOIN xplane.kinds AS k USING (kind_id)
),

-- The breakdown is a protobuf in hex: entries of an operation, a memory and a varint of bytes.
digits AS (
    SELECT op_id, varint, unnest(range(length(varint) // 2)) AS place
    FROM (
        SELECT
            op_id,
            unnest(regexp_extract_all(breakdown, '080[12]100118((?:[89a-f].)*[0-7].)', 1)) AS varint
        FROM firsts
        WHERE has_breakdown
    )
),

in_main_memory AS (
    SELECT
        op_id,
        sum((('0x' || substring(varint, 2 * place + 1, 2))::INTEGER & 127) * 128 ** place) AS bytes
    FROM digits
    GROUP BY op_id
)

SELECT
    op_id,
    if(parts['result'] = '', NULL, arrays_in(parts['operands'])) AS operands,
    if(parts['result'] = '', NULL, arrays_in(parts['result'])) AS results,
    coalesce(
        try_cast(regexp_extract(name, 'replica_groups=\[\d+,(\d+)\]', 1) AS INTEGER),
        len(string_split(nullif(regexp_extract(name, 'replica_groups=\{\{([\d,]+)', 1), ''), ','))
    ) AS group_size,
    CASE
        WHEN NOT contains(name, 'S(5)') THEN NULL
        WHEN ends_with(opcode, '-done') OR regexp_matches(name, '^%[\w.-]*update')
            THEN if(contains(parts['result'], 'S(5)'), 'device to host', 'host to device')
        ELSE if(contains(parts['operands'], 'S(5)'), 'host to device', 'device to host')
    END AS direction,
    if(
        has_breakdown,
        coalesce(m.bytes, 0),
        bytes_accessed - least(bytes_accessed, bytes_of_all(regexp_extract_all(
            parts['result'] || parts['operands'], '([a-z]\w*\[[\d,]*\])\{[^}]*S\(\d\)', 1
        )))
    ) AS memory_bytes
FROM firsts
LEFT JOIN in_main_memory AS m USING (op_id);
