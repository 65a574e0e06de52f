-- One row per kernel that no operator is known for, with the reason.
--
-- reads: _planes, _properties, torch.kernel_uses, torch.kinds
INSERT INTO contract.share_warnings BY NAME
WITH unmarked AS (
    SELECT DISTINCT run_id, TRUE AS could_mark
    FROM _planes
    SEMI JOIN (FROM _properties WHERE key = 'framework' AND value = 'pytorch') USING (run_id)
    WHERE stats['profiler'] <> 'kineto'
)

SELECT DISTINCT
    u.op_id,
    CASE
        WHEN k.stats['cat'] = 'gpu_graph' THEN 'whole_graphs'
        WHEN u.is_earlier THEN 'launched_earlier'
        WHEN contains(u.bare_call, 'Graph') THEN 'graph_replay'
        ELSE 'no_operator'
    END AS code,
    if(code = 'whole_graphs', 0, 10) AS least_pct,
    CASE code
        WHEN 'whole_graphs'
            THEN 'is in CUDA graphs that were traced as a whole, so their kernels are not known. '
                || 'Capture with --cuda-graph-trace=node to see them.'
        WHEN 'launched_earlier'
            THEN 'is in kernels that were launched before the capture began. They belong to no '
                || 'operator, and are listed after the other device ops.'
        WHEN 'graph_replay'
            THEN 'is in replayed graphs, whose kernels are known only by name. Capture once with '
                || 'graphs off to see their operators.'
        ELSE 'is in kernels that were launched outside any operator, and are known only by name.'
            || if(m.could_mark, ' Run it inside torch.autograd.profiler.emit_nvtx().', '')
    END AS message
FROM torch.kernel_uses AS u
INNER JOIN torch.kinds AS k USING (run_id, kind_id)
LEFT JOIN unmarked AS m USING (run_id)
WHERE u.is_earlier OR u.bare_call IS NOT NULL AND u.collective IS NULL;
