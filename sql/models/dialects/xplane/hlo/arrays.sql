-- One row per distinct shape. For a tuple, `bytes` is the total, and the other columns describe its
-- first array.
--
-- reads: _hlo_instructions
-- when: FROM _hlo_instructions
CREATE TABLE hlo.arrays AS
WITH split AS (
    SELECT shape, arrays_in(shape) AS arrays FROM (SELECT DISTINCT shape FROM _hlo_instructions)
),

firsts AS (
    SELECT
        shape,
        bytes_of_all(arrays) AS bytes,
        arrays[1] AS first_shape,
        dtype_of(arrays[1]) AS dtype,
        sizes_of(arrays[1]) AS sizes
    FROM split
)

SELECT *, product_of(sizes) AS elements, bits_of(dtype) AS bits FROM firsts;
