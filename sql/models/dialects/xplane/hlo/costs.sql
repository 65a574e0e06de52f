-- One row per member, with its FLOPs, its class, and the `tier` and `weight` by which the main
-- member of a fusion is chosen. Arithmetic counts one FLOP for each element, as in XLA's own
-- analysis.
--
-- reads: _hlo_instructions, hlo.arrays, hlo.convolutions, hlo.member_shapes
CREATE TABLE hlo.costs AS
WITH opcodes AS MATERIALIZED (
    SELECT
        opcode,
        CASE
            WHEN opcode IN ('dot', 'ragged-dot', 'scaled-dot') THEN 'matmul'
            WHEN opcode = 'convolution' THEN 'convolution'
            WHEN is_elementwise(opcode) THEN 'elementwise'
            WHEN opcode IN ('reduce', 'reduce-window', 'select-and-scatter', 'sort', 'topk')
                THEN 'reduction'
            WHEN collective_in(opcode) IS NOT NULL THEN 'communication'
            WHEN
                NOT does_work(opcode) OR regexp_matches(
                    opcode,
                    '^(broadcast|concatenate|copy|dynamic-|gather|iota|pad|reshape|reverse|scatter'
                    || '|slice|transpose|(partition|replica)-id|[gs]et-dimension-size)'
                ) THEN 'data_movement'
        END AS own_class
    FROM (SELECT DISTINCT opcode FROM _hlo_instructions)
),

reducers AS (
    SELECT module_id, computation_id, count(*) FILTER (own_class = 'elementwise') AS steps
    FROM _hlo_instructions
    INNER JOIN opcodes USING (opcode)
    GROUP BY ALL
),

sized AS (
    SELECT
        s.*,
        o.own_class,
        result,
        lhs,
        rhs,
        -- The array whose size is the measure of its work.
        CASE
            WHEN s.update_shape IS NOT NULL THEN written
            WHEN o.own_class = 'reduction' THEN lhs
            ELSE result
        END AS subject,
        product_of(list_transform(s.window_dimensions, LAMBDA each: each[1]::DOUBLE)) AS taps,
        r.steps,
        c.flops AS convolution_flops,
        CASE
            WHEN c.row_id IS NULL AND s.opcode = 'custom-call' THEN class_of_kernel(s.detail)
            WHEN c.row_id IS NULL AND s.opcode <> 'convolution' THEN o.own_class
            -- A TPU runs its dots as convolutions.
            WHEN regexp_matches(s.op_name, '(dot_general|[mM]at[mM]ul)[^/]*$') THEN 'matmul'
            ELSE 'convolution'
        END AS op_class
    FROM hlo.member_shapes AS s
    INNER JOIN opcodes AS o USING (opcode)
    INNER JOIN hlo.arrays AS result USING (shape)
    LEFT JOIN hlo.arrays AS lhs ON lhs.shape = s.operands[1]
    LEFT JOIN hlo.arrays AS rhs ON rhs.shape = s.operands[2]
    LEFT JOIN hlo.arrays AS written ON written.shape = s.update_shape
    LEFT JOIN reducers AS r
        ON s.module_id = r.module_id AND s.called_computation_ids[1] = r.computation_id
    LEFT JOIN hlo.convolutions AS c USING (row_id)
),

flagged AS (
    SELECT
        *,
        coalesce(op_class IN ('matmul', 'convolution') AND rhs['bits'] > 0, FALSE) AS multiplies,
        list_transform(contracting_dimensions, LAMBDA each: lhs['sizes'][each % 1000 + 1])
            AS contracted
    FROM sized
)

SELECT
    row_id,
    instruction_id,
    op_class,
    precision,
    CASE
        WHEN stated_flops IS NOT NULL THEN stated_flops
        -- A scaled dot contracts the last dimension, unless it names another.
        WHEN is_scaled AND coalesce(len(contracted), 0) = 0
            THEN 2 * result['elements'] * lhs['sizes'][-1]
        WHEN contracting_dimensions IS NOT NULL
            THEN 2 * result['elements']
                * if(list_count(contracted) = len(contracted), product_of(contracted), NULL)
                -- A ragged dot that splits the contracted dimension has one result for each group.
                / if(list_has_any(ragged_dimensions, contracting_dimensions), result['sizes'][1], 1)
        WHEN multiplies THEN convolution_flops
        WHEN own_class = 'elementwise' THEN result['elements']
        WHEN opcode = 'reduce' THEN greatest(lhs['elements'] - result['elements'], 0) * steps
        WHEN opcode = 'reduce-window' THEN result['elements'] * (taps - 1) * steps
        WHEN opcode = 'select-and-scatter' THEN rhs['elements'] * taps
        WHEN opcode = 'scatter' THEN subject['elements'] * steps
        WHEN own_class IN ('data_movement', 'communication') OR opcode = 'fusion' THEN 0
    END AS flops,
    CASE
        WHEN opcode = 'fusion' THEN 0
        WHEN multiplies THEN 5
        WHEN own_class IS NULL OR own_class = 'communication' THEN 4
        WHEN opcode = 'scatter' THEN 3
        WHEN own_class = 'reduction' THEN 2
        ELSE 1
    END AS tier,
    -- Arithmetic outranks a move of similar size, but small index arithmetic does not.
    subject['elements'] * CASE
        WHEN own_class = 'elementwise' THEN 4
        WHEN does_work(opcode) AND opcode NOT IN ('broadcast', 'iota', 'reshape') THEN 1
        ELSE 0
    END AS weight,
    if(multiplies, if(rhs['bits'] > lhs['bits'], rhs, lhs), subject)['dtype'] AS dtype,
    if(multiplies, greatest(lhs['bits'], rhs['bits']), subject['bits']) AS dtype_bits,
    if(multiplies, lhs['shape'] || ' × ' || rhs['shape'], subject['first_shape']) AS work_shape,
    if(multiplies, product_sizes(lhs['sizes'], rhs['sizes']), subject['elements']::VARCHAR)
        AS size_key,
    -- What it does not write of its result: a library's workspace, or what an update leaves alone.
    CASE
        WHEN is_library THEN result['bytes'] - result['elements'] * result['bits'] / 8
        WHEN update_shape IS NOT NULL THEN greatest(result['bytes'] - subject['bytes'], 0)
        ELSE 0
    END AS unwritten_bytes,
    -- How many elements it reads of its first operand, if not all.
    CASE
        WHEN opcode = 'dynamic-update-slice' THEN 0
        WHEN opcode IN ('slice', 'dynamic-slice', 'gather', 'scatter') THEN subject['elements']
    END AS read_elements,
    CASE
        WHEN opcode IN ('while', 'call', 'conditional') THEN 'control flow'
        WHEN opcode = 'custom-call' AND NOT is_library AND stated_bytes_accessed IS NULL
            THEN 'opaque'
        WHEN operands[1] = '?' THEN 'operands'
    END AS unknown_because
FROM flagged;
