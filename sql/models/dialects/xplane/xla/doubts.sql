-- One row per op and way in which its name is missing or doubtful.
--
-- reads: xplane.kind_ops, xplane.kinds
INSERT INTO contract.doubts BY NAME
WITH troubles AS MATERIALIZED (
    SELECT
        k.op_id,
        bool_or(k.kind = 'unattributed') AS has_no_op,
        bool_or(k.hlo_op IS NOT NULL AND NOT k.has_hlo AND k.platform <> 'tpu') AS lacks_hlo,
        bool_or(k.op_string IS NULL AND k.platform = 'cpu' AND k.activity = 'compute')
            AS lost_its_name,
        bool_or(k.in_graph OR original.stats['cuda_graph_exec_id'] IS NOT NULL) AS in_graph
    FROM xplane.kind_ops AS k
    INNER JOIN xplane.kinds AS original USING (kind_id)
    GROUP BY k.op_id
)

SELECT
    op_id,
    'missing_hlo' AS code,
    0 AS least_pct,
    'has no HLO, so its op names, categories and source lines are incomplete. Ingest the '
    || '.xplane.pb, captured with enable_hlo_proto on.' AS message
FROM troubles
WHERE lacks_hlo
UNION ALL
SELECT
    op_id,
    'unattributed',
    10,
    'belongs to no framework op. It is listed under kernel or instruction names, outside any scope.'
FROM troubles
WHERE has_no_op OR (lost_its_name AND NOT lacks_hlo)
UNION ALL
SELECT
    op_id,
    'cuda_graphs',
    0,
    'ran inside CUDA graphs, which hide op names. Capture with '
    || 'XLA_FLAGS=--xla_gpu_enable_command_buffer= to see them all.'
FROM troubles
WHERE in_graph;
