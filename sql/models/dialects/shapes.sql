-- Helpers for shapes written as XLA writes them: f32[8,128], or a tuple of such arrays.

CREATE MACRO arrays_in(shape) AS regexp_extract_all(shape, '[a-z]\w*\[[\d,<=]*\]');

CREATE MACRO dtype_of(array_shape) AS split_part(array_shape, '[', 1);

-- As doubles, whose products cannot overflow.
CREATE MACRO sizes_of(array_shape) AS
regexp_extract_all(split_part(array_shape, '[', 2), '\d{1,19}')::double[];

CREATE MACRO product_of(sizes) AS list_product(list_append(sizes, 1));

CREATE MACRO bits_of(dtype) AS CASE
    WHEN dtype = 'pred' THEN 8
    WHEN dtype IN ('token', 'opaque') THEN 0
    ELSE try_cast(regexp_extract(dtype, '^(?:bf|[fsuc])(\d+)', 1) AS integer)
END;

CREATE MACRO bytes_of(array_shape) AS
ceil(product_of(sizes_of(array_shape)) * bits_of(dtype_of(array_shape)) / 8);

CREATE MACRO bytes_of_all(arrays) AS
list_sum(list_append(list_transform(arrays, LAMBDA each: bytes_of(each)), 0));

-- A key for sizes that transposing does not change.
CREATE MACRO sorted_sizes(sizes) AS
array_to_string(list_sort(list_filter(sizes, LAMBDA each: each <> 1)), ',');

-- A matmul's key uses only its operands' element counts, as a batch may be folded into the rows.
CREATE MACRO product_sizes(lhs, rhs) AS sorted_sizes([product_of(lhs), product_of(rhs)]);

-- The FLOPs of a matmul with these sizes, or NULL if they do not fit one.
CREATE MACRO product_flops(a, b, result) AS CASE
    WHEN
        len(a) = 2 AND len(b) = 2 AND len(result) = 2 AND a[1] = result[1]
        AND list_sort(b) = list_sort([a[2], result[2]])
        THEN 2 * product_of(a) * result[2]
END;
