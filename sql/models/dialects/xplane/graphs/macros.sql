-- What lets a kernel be paired with the instruction that launched it.

-- Either a kernel's name, or an instruction's opcode, target and op.
CREATE MACRO library_class(words) AS CASE
    WHEN regexp_matches(words, '^[nr]ccl') THEN 'collective'
    WHEN regexp_matches(words, '(?i)sdpa|flash|fmha|attention|attn') THEN 'attention'
    WHEN regexp_matches(words, '(?i)conv($|[^e])|[dw]grad|fprop|implicit_gemm') THEN 'convolution'
    WHEN regexp_matches(words, '(?i)gem[mv]|matmul|nvjet|cublas|^Cijk|dot_general') THEN 'matmul'
    WHEN regexp_matches(words, '(?i)^(memcpy|copy|__amd_rocclr_copy)') THEN 'copy'
    WHEN regexp_matches(words, '(?i)^sort|RadixSort') THEN 'sort'
    ELSE 'other'
END;

-- Beside its main kernel, a call may clear memory before it, or add up partial results after it.
CREATE MACRO kernel_class(kernel) AS CASE
    WHEN regexp_matches(kernel, '(?i)^(memset|__amd_rocclr_fill)') THEN 'before'
    WHEN regexp_matches(kernel, '(?i)split_?k_?reduce|_PostGSU') THEN 'after'
    ELSE library_class(kernel)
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
