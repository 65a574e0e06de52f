-- An op's class by its name: an op type, a library call or a kernel. The first that fits wins, so a
-- new name is one more alternative in the right line.

CREATE MACRO class_by_name(name) AS CASE
    -- torch.compile names a kernel after its form, and then after every op that it has a part of.
    WHEN regexp_matches(name, '^triton_poi_') THEN 'elementwise'
    WHEN regexp_matches(name, '^triton_(red|per|spl)_') THEN 'reduction'
    WHEN regexp_matches(
            name, '(?i)^(void )?[nr]ccl|^mscclKernel|all_?(reduce|gather|to_?all)|reduce_?scatter'
        ) THEN 'communication'
    WHEN regexp_matches(
            name, '(?i)h(2|to)d\b|d(2|to)h\b|htod|dtoh|hosttodevice|devicetohost|^(in|out)feed'
        ) THEN 'transfer'
    WHEN regexp_matches(name, '(?i)reshape_and_cache|nchw_?to_?nhwc|nhwc_?to_?nchw')
        THEN 'data_movement'
    WHEN regexp_matches(name, '(?i)attention|fmha|flash|splash|(\b|_)attn(\b|_)|sdpa|^rpa\b')
        THEN 'attention'
    WHEN regexp_matches(
            name,
            '(?i)conv(?:[^e]|$)|convolve|[fdw](prop|grad)(_|\b)|winograd|scudnn|implicit_gemm'
            || '|igemm_|im2[dc]'
        ) THEN 'convolution'
    WHEN regexp_matches(
            name,
            '(?i)gemm|gemv|matmul|cublas|cutlass|^cijk_|nvjet|einsum|^triton_tem_|fused_moe_kernel'
            || '|(\b|_)(dot|t?gmm|(add|badd)?b?mm|dense|inner_?product)(\b|_)|^(linear|(add)?mv)$'
        ) THEN 'matmul'
    WHEN regexp_matches(
            name,
            '(?i)reduc|softmax|norm(?:[^a]|aliz|$)|pool|argm(ax|in)|cumsum|sort|top_?k|addgrad'
            || '|_loss|\bbn_|^_?(sum|mean|a?max|a?min|prod|all|any|var|std)($|_bit)'
        ) THEN 'reduction'
    WHEN regexp_matches(
            name,
            '(?i)memcpy|memset|copy|transpose|concat|slice|gather|scatter|reshape|broadcast|fill'
            || '|bitcast|squeeze|data formatting|permute|embedding_(bag|dense|forward|backward)'
            || '|flatten|layout_transform|strided|^(pad|tile|pack|unpack|split|iota|rev|reverse)'
            || '|^(index|embedding|empty|zero|arange|expand|resize|upsample|take|constant_pad)'
            || '|^(cat|stack|t|to|(unsafe_)?view|clone|contiguous|narrow|detach|ones|const)$'
        ) THEN 'data_movement'
    WHEN regexp_matches(
            name,
            '(?i)elementwise|eigenmetakernel|loop.fusion|convert|[rgs][ei]lu|bias_?add|apply'
            || '|quantiz|rotary|dropout|activation'
            || '|^(add|sub|mul|div|neg|exp|log|tanh|sigmoid|r?sqrt|square)'
            || '|^(cast|select|pow|clamp|clip|threshold|lerp|real_?div|m(ax|in)imum|foreach_)'
            || '|^(sin|cos|abs|erf|where|eq|ne|[lg][te]|rsub|reciprocal|sign|floor|ceil|round)$'
        ) THEN 'elementwise'
END;
