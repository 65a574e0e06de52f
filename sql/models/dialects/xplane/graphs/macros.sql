-- What lets a kernel be paired with the instruction that launched it.

-- The sort of library call that a kernel or an instruction is, from its op class and its name.
CREATE MACRO library_class(op_class, name) AS CASE
    WHEN op_class = 'communication' THEN 'collective'
    WHEN op_class IN ('attention', 'convolution', 'matmul') THEN op_class
    WHEN regexp_matches(name, '(?i)^(memcpy|copy|__amd_rocclr_copy)') THEN 'copy'
    WHEN regexp_matches(name, '(?i)^sort|RadixSort') THEN 'sort'
    ELSE 'other'
END;

-- A library call may also launch a memset 'before' its main kernel, or a reduction 'after' it.
CREATE MACRO kernel_class(op_class, kernel) AS CASE
    WHEN regexp_matches(kernel, '(?i)^(memset|__amd_rocclr_fill)') THEN 'before'
    WHEN regexp_matches(kernel, '(?i)split_?k_?reduce|_PostGSU|cublasLt::epilogue')
        THEN 'after'
    ELSE library_class(op_class, kernel)
END;

-- Takes a row of graphs.schedule and one of graphs.nodes. A convolution may be computed by a
-- matmul's kernel.
CREATE MACRO may_launch(step, node) AS CASE
    WHEN step.kernel IS NOT NULL THEN step.kernel = node.kernel
    WHEN node.is_compiled THEN step.class = node.class OR (node.is_overused AND step.is_fusion)
    WHEN 'collective' IN (step.class, node.class) THEN step.class = node.class
    WHEN step.is_compiled THEN FALSE
    ELSE
        step.class IN (node.class, 'other') OR node.class IN ('other', 'before', 'after')
        OR (step.class = 'convolution' AND node.class = 'matmul')
END;
