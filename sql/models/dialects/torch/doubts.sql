-- One row per kernel that no operator is known for, with the reason.
--
-- reads: torch.uses
INSERT INTO contract.doubts BY NAME
SELECT DISTINCT
    op_id,
    CASE
        WHEN is_earlier THEN 'launched_earlier'
        WHEN contains(bare_call, 'Graph') THEN 'graph_replay'
        ELSE 'no_operator'
    END AS code,
    10 AS least_pct,
    CASE code
        WHEN 'launched_earlier'
            THEN 'is in kernels that were launched before the capture began. They belong to no '
                || 'operator, and are listed after the other device ops.'
        WHEN 'graph_replay'
            THEN 'is in replayed graphs, whose kernels are known only by name. Capture once with '
                || 'graphs off to see their operators.'
        ELSE 'is in kernels that were launched outside any operator, and are known only by name. '
            || 'Under Nsight Systems or rocprofv3, torch.autograd.profiler.emit_nvtx() marks '
            || 'PyTorch''s operators.'
    END AS message
FROM torch.uses
WHERE is_earlier OR bare_call IS NOT NULL AND collective IS NULL;
