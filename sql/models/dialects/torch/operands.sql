-- One row per kind of operator or collective annotation, with its class and its tensor operands. A
-- list of tensors is recorded without its types, and so is left out.
--
-- reads: torch.kinds
CREATE TABLE torch.operands AS
WITH listed AS (
    SELECT
        kind_id,
        regexp_replace(name, '^\w+::_*|_+$', '', 'g') AS operator,
        starts_with(name, 'aten::') AS is_aten,
        name LIKE '%\_' ESCAPE '\' AS is_in_place,
        texts_in(stats['Input Dims']) AS dims,
        texts_in(stats['Input type']) AS types,
        texts_in(stats['Input Strides']) AS strides,
        texts_in(stats['Concrete Inputs']) AS scalars
    FROM torch.kinds
    WHERE role IN ('operator', 'collective')
)

SELECT
    * EXCLUDE (dims, types, strides),
    -- Unlike XLA's, PyTorch's select takes a slice.
    if(starts_with(operator, 'select'), 'data_movement', class_by_name(operator)) AS op_class,
    list_contains(types, 'TensorList') AS has_lists,
    list_contains(
        list_transform(
            generate_series(1, len(dims)), LAMBDA i: dims[i] <> '[]' AND strides[i] = '[]'
        ),
        TRUE
    ) AS is_sparse,
    array_to_string(list_filter(dims, LAMBDA each: each <> '[]'), ', ') AS all_dims,
    list_filter(
        list_transform(
            generate_series(1, len(types)),
            -- In 2021, Int and Bool were scalars, and int and bool tensors.
            LAMBDA i: if(types[i] IN ('Int', 'Bool', 'Double'), NULL, torch_dtype(types[i]))
            || '[' || array_to_string(regexp_extract_all(dims[i], '\d{1,19}'), ',') || ']'
        ),
        LAMBDA each: each IS NOT NULL
    ) AS operands
FROM listed;
