-- What lets a library's kernel be paired with the instruction that called the library.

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

-- A convolution may be computed by a matmul's kernel.
CREATE MACRO may_launch(step_class, kernel_class) AS
step_class = kernel_class OR step_class = 'other' OR kernel_class IN ('other', 'before', 'after')
OR (step_class = 'convolution' AND kernel_class = 'matmul');
