-- An op's class by its name: an op type, a library call or a kernel. The first that fits wins, so a
-- new name is one more alternative in the right line.

CREATE MACRO class_by_name(name) AS CASE
    WHEN regexp_matches(
            name, '(?i)^[nr]ccl|all_?(reduce|gather|to_?all)|reduce_?scatter'
        ) THEN 'communication'
    WHEN regexp_matches(
            name, '(?i)h(2|to)d\b|d(2|to)h\b|htod|dtoh|hosttodevice|devicetohost|^(in|out)feed'
        ) THEN 'transfer'
    WHEN regexp_matches(name, '(?i)attention|fmha|flash|splash|fused_attn|sdpa|^rpa\b')
        THEN 'attention'
    WHEN regexp_matches(
            name, '(?i)conv(?:[^e]|$)|convolve|[fdw](prop|grad)(_|\b)|winograd|scudnn|implicit_gemm'
        ) THEN 'convolution'
    WHEN regexp_matches(
            name,
            '(?i)gemm|gemv|matmul|cublas|cutlass|^cijk_|nvjet|einsum|(\b|_)(dot|t?gmm)(\b|_)'
        ) THEN 'matmul'
    WHEN regexp_matches(
            name,
            '(?i)reduc|softmax|norm|pool|argm(ax|in)|cumsum|sort|top_?k|addgrad'
            || '|^(sum|mean|max|min|prod|all|any)$'
        ) THEN 'reduction'
    WHEN regexp_matches(
            name,
            '(?i)memcpy|memset|copy|transpose|concat|slice|gather|scatter|reshape|broadcast|fill'
            || '|bitcast|squeeze|data formatting|^(pad|tile|pack|unpack|split|iota|rev|reverse)'
        ) THEN 'data_movement'
    WHEN regexp_matches(
            name,
            '(?i)elementwise|eigenmetakernel|loop.fusion|convert|[rgs][ei]lu|biasadd|apply'
            || '|^(add|sub|mul|div|neg|exp|log|tanh|sigmoid|r?sqrt|square|cast|select|pow)'
        ) THEN 'elementwise'
END;
