-- One row per op and way in which its name or its kind of work is missing or doubtful.
--
-- reads: xplane.kind_ops, xplane.kinds
INSERT INTO contract.share_warnings BY NAME
WITH problems AS MATERIALIZED (
    SELECT
        k.op_id,
        bool_or(k.kind = 'unattributed') AS has_no_op,
        bool_or(NOT k.is_module_certain) AS is_ambiguous,
        bool_or(k.hlo_op IS NOT NULL AND NOT k.has_hlo AND k.platform <> 'tpu') AS lacks_hlo,
        bool_or(k.op_string IS NULL AND k.platform = 'cpu' AND k.activity = 'compute')
            AS lost_its_name,
        bool_or(k.is_overlapped) AS is_overlapped,
        bool_or(
            (k.in_graph AND k.hlo_op IS NULL AND k.op_string IS NULL)
            OR original.stats['cuda_graph_exec_id'] IS NOT NULL
        ) AS is_lost_in_graph
    FROM xplane.kind_ops AS k
    INNER JOIN xplane.kinds AS original USING (kind_id)
    GROUP BY k.op_id
)

SELECT
    op_id,
    'missing_hlo' AS code,
    0 AS least_pct,
    'has no HLO, so its op names, categories and source lines are incomplete. Ingest the '
    || '.xplane.pb, captured with enable_hlo_proto on, or an nsys-jax archive that has the '
    || 'program''s dump.' AS message
FROM problems
WHERE lacks_hlo AND NOT is_ambiguous
UNION ALL
SELECT
    op_id,
    'cached_programs',
    if(lacks_hlo, 0, 10),
    'is in programs from the compilation cache that cannot be told from others of their name, so '
    || if(lacks_hlo, 'its op names are left out. ', 'its op names are known but not its shapes. ')
    || 'Capture with JAX_ENABLE_COMPILATION_CACHE=false to have them.'
FROM problems
WHERE is_ambiguous
UNION ALL
SELECT
    op_id,
    'unattributed',
    10,
    'belongs to no framework op. It is listed under kernel or instruction names, outside any scope.'
FROM problems
WHERE has_no_op OR (lost_its_name AND NOT lacks_hlo)
UNION ALL
SELECT
    op_id,
    'fused_collectives',
    5,
    'is in fusions that hold both a matmul and a collective. It counts as compute, so some of it '
    || 'may be waiting. Compare those ops with a run on one device to see how much.'
FROM problems
WHERE is_overlapped
UNION ALL
SELECT
    op_id,
    'cuda_graphs',
    0.5,
    'ran inside CUDA graphs, in kernels that could not be traced to one op. It is listed under the '
    || 'sum of the possible ops, or under the kernel. Capture with '
    || 'XLA_FLAGS=--xla_gpu_enable_command_buffer= to see each op.'
FROM problems
WHERE is_lost_in_graph;
