-- Helpers for what kind of GPU, and which part of it, did the work.

-- As _architectures names it, from a compute capability such as 90.
CREATE MACRO architecture_of(is_amd, capability) AS if(is_amd, 'gfx', 'sm') || capability;

-- Whether a matmul or convolution kernel runs on the matrix units, read from the names that cuBLAS,
-- cuDNN, CUTLASS and Tensile give. Tensile's f32 uses them only if marked MX, for TF32.
CREATE MACRO unit_of_kernel(name) AS CASE
    WHEN regexp_matches(name, '_tf32|_tensorop_|\bnvjet_|_s1688|^Cijk_\w+?_\w+?_S\w*?_MX_')
        THEN 'matrix'
    WHEN regexp_matches(
            name,
            '_ffma|_simt_|(\b|_)sgemm|_scudnn_|\bgemmSN_|\bgemmk1_|\bgemv|_f32f32_f32f32_f32_'
            || '|^Cijk_[A-Za-z]+_[A-Za-z]+_S_?B_'
        ) THEN 'plain'
END;

-- What a call of CUDA's or HIP's runtime or driver does, as in contract.ops.
CREATE MACRO activity_of_call(name) AS CASE
    WHEN contains(name, 'Synchronize') THEN 'sync'
    WHEN contains(name, 'Memcpy') THEN 'transfer'
    WHEN regexp_matches(
            name,
            '^(cuda|cu|hip)(Ext|Host|Mem)?'
            || '(Malloc|Free|Alloc|Register|Unregister|Create$|Release$|Map$|Unmap$|SetAccess$)'
        ) THEN 'allocation'
    WHEN regexp_matches(name, '(Module|Library)Load|GraphInstantiate') THEN 'compile'
    ELSE 'dispatch'
END;
