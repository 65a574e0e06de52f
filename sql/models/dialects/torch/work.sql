-- One row per kind of operator, with the work of one call, and the sizes that diffs compare.
--
-- reads: torch.formulas, torch.operands
CREATE TABLE torch.work AS
SELECT
    kind_id,
    o.op_class,
    f.kind_id IS NOT NULL AS has_formula,
    o.operands,
    f.shape,
    f.flops,
    f.bytes,
    f.why_unknown,
    coalesce(f.dtype, dtype_of(coalesce(f.lhs, o.operands[1]))) AS dtype,
    CASE
        WHEN f.rhs IS NOT NULL THEN f.lhs || ' × ' || f.rhs
        WHEN o.op_class IN ('matmul', 'convolution', 'attention') AND len(o.operands) > 1
            THEN o.operands[1] || ' × ' || o.operands[2]
        WHEN o.has_lists THEN if(length(o.all_dims) > 100, o.all_dims[:99] || '…', o.all_dims)
        ELSE coalesce(f.shape, o.operands[1])
    END AS work_shape,
    CASE
        WHEN NOT has_formula THEN sorted_sizes(numbers_in(o.all_dims))
        WHEN f.rhs IS NOT NULL AND o.op_class = 'matmul'
            THEN product_sizes(sizes_of(f.lhs), sizes_of(f.rhs))
        WHEN f.rhs IS NOT NULL THEN sorted_sizes(sizes_of(f.lhs) || sizes_of(f.rhs))
        ELSE product_of(sizes_of(coalesce(f.shape, o.operands[1])))::VARCHAR
    END AS size_key
FROM torch.operands AS o
LEFT JOIN torch.formulas AS f USING (kind_id);
