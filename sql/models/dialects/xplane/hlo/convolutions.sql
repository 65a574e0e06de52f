-- One row per convolution, with its FLOPs. Only products with a real input element count, and not
-- those with padding or a hole that dilation made. cuDNN describes a backward convolution by its
-- forward one, which has the same products.
--
-- reads: hlo.arrays, hlo.member_shapes
-- when: FROM hlo.member_shapes WHERE opcode = 'convolution' OR starts_with(detail, '__cudnn$conv')
CREATE TABLE hlo.convolutions (row_id BIGINT, flops DOUBLE);

INSERT INTO hlo.convolutions BY NAME
WITH forward AS MATERIALIZED (
    SELECT
        c.row_id,
        c.window_dimensions,
        list_transform(c.input_dimensions, LAMBDA each: i.sizes[each % 1000 + 1]) AS ins,
        list_transform(c.output_dimensions, LAMBDA each: o.sizes[each % 1000 + 1]) AS outs,
        i.elements / nullif(product_of(ins), 0) / c.group_size
        * (o.elements / nullif(product_of(outs), 0)) AS per_position
    FROM hlo.member_shapes AS c
    INNER JOIN hlo.arrays AS i
        ON i.shape = if(contains(c.detail, 'BackwardInput'), c.shape, c.operands[1])
    INNER JOIN hlo.arrays AS o
        ON o.shape = CASE
                WHEN contains(c.detail, 'BackwardInput') THEN c.operands[1]
                WHEN contains(c.detail, 'BackwardFilter') THEN c.operands[2]
                ELSE c.shape
            END
    WHERE c.opcode IN ('convolution', 'custom-call') AND c.window_dimensions IS NOT NULL
),

axes AS MATERIALIZED (
    SELECT
        row_id,
        {
            'size': w[1], 'stride': w[2], 'padding': w[3], 'dilation': w[4], 'spacing': w[5],
            'inputs': ins[place], 'outputs': outs[place + 1]
        }::STRUCT(
            size DOUBLE, stride DOUBLE, padding DOUBLE, dilation DOUBLE, spacing DOUBLE,
            inputs DOUBLE, outputs DOUBLE
        ) AS axis
    FROM (
        SELECT
            *, unnest(window_dimensions) AS w, generate_subscripts(window_dimensions, 1) AS place
        FROM forward
    )
),

-- Outputs that are `spacing` apart hit or miss the holes together, so each such set is counted in
-- one go, for each place in the window.
sets AS (
    SELECT
        axis,
        unnest(axis),
        least(axis['spacing'], axis['outputs']) AS phases,
        unnest(range((axis['size'] * phases)::BIGINT)) AS number
    FROM (SELECT DISTINCT axis FROM axes)
    WHERE
        least(axis['size'], axis['stride'], axis['spacing']) >= 1
        AND axis['size'] * least(axis['spacing'], axis['outputs']) <= 1e7
),

placed AS (
    SELECT
        *,
        number % phases * stride - padding + floor(number / phases) * dilation AS first_at,
        stride * spacing AS apart
    FROM sets
),

pairs AS (
    SELECT
        axis,
        sum(if(
            first_at % spacing = 0,
            greatest(
                least(
                    floor(((inputs - 1) * spacing - first_at) / apart),
                    floor((outputs - 1 - number % phases) / spacing)
                ) - greatest(ceil(-first_at / apart), 0) + 1,
                0
            ),
            0
        )) AS pairs
    FROM placed
    GROUP BY axis
)

SELECT
    f.row_id,
    if(count(p.pairs) = count(a.row_id), 2 * f.per_position * coalesce(product(p.pairs), 1), NULL)
        AS flops
FROM forward AS f
LEFT JOIN axes AS a USING (row_id)
LEFT JOIN pairs AS p USING (axis)
GROUP BY f.row_id, f.per_position;
