-- One row for each thing that makes a run's figures doubtful.
INSERT INTO _model_warnings (run_id, code, message)
WITH troubles AS (
    SELECT
        k.op_id,
        bool_or(k.hlo_op IS NOT NULL AND NOT k.has_hlo AND k.platform <> 'tpu') AS lacks_hlo,
        bool_or(k.op_string IS NULL AND k.platform = 'cpu' AND k.activity = 'compute')
            AS lost_its_name,
        bool_or(k.in_graph OR original.stats['cuda_graph_exec_id'] IS NOT NULL) AS in_graph
    FROM kind_ops AS k
    INNER JOIN kinds AS original USING (kind_id)
    GROUP BY k.op_id
),

work AS (
    SELECT o.*, t.* EXCLUDE (op_id), 100 * o.wall_ps / nullif(s.busy_ps, 0) AS share_pct
    FROM _ops AS o
    INNER JOIN _summaries AS s USING (run_id)
    LEFT JOIN troubles AS t USING (op_id)
    WHERE o.kind <> 'idle'
),

facts AS MATERIALIZED (
    SELECT
        run_id,
        r.source,
        s.step_basis,
        s.event_count AS events,
        s.platform IS NOT NULL AS has_devices,
        count(*) FILTER (side = 'device') AS device_ops,
        count(*) FILTER (side = 'host') AS host_ops,
        sum(share_pct) FILTER (kind = 'unattributed' OR (lost_its_name AND NOT lacks_hlo))
            AS unattributed_pct,
        sum(share_pct) FILTER (lacks_hlo) AS no_hlo_pct,
        sum(share_pct) FILTER (in_graph) AS graph_pct
    FROM _runs AS r
    INNER JOIN _summaries AS s USING (run_id)
    LEFT JOIN work USING (run_id)
    GROUP BY ALL
)

SELECT
    run_id,
    'empty_device',
    'The devices recorded no ops. Run the program, and block on its result, inside the traced '
    || 'region. On a GPU, check that the profiler can load CUPTI or rocprofiler.'
FROM facts
WHERE device_ops = 0 AND has_devices
UNION ALL
SELECT
    run_id,
    'no_device_ops',
    'Only host ops were recorded. If device work was expected, run it, and block on its result, '
    || 'inside the traced region.'
FROM facts
WHERE device_ops = 0 AND NOT has_devices AND host_ops > 0 AND events > 0
UNION ALL
SELECT
    run_id,
    'no_ops',
    format('No XLA or TensorFlow ops were found. The {} events are in the events view.', events)
FROM facts
WHERE device_ops + host_ops = 0 AND NOT has_devices AND source = 'trace'
UNION ALL
SELECT
    run_id,
    'missing_hlo',
    format('{:.0f}% of device time has no HLO, so its op names, categories and ', no_hlo_pct)
    || 'source lines are incomplete. Ingest the .xplane.pb, captured with enable_hlo_proto on.'
FROM facts
WHERE no_hlo_pct > 0
UNION ALL
SELECT
    run_id,
    'unattributed',
    format('{:.0f}% of device time belongs to no framework op. ', unattributed_pct)
    || 'It is listed under kernel or instruction names, outside any scope.'
FROM facts
WHERE unattributed_pct >= 10
UNION ALL
SELECT
    run_id,
    'cuda_graphs',
    format('{:.0f}% of device time ran inside CUDA graphs, which hide op names. ', graph_pct)
    || 'Capture with XLA_FLAGS=--xla_gpu_enable_command_buffer= to see them all.'
FROM facts
WHERE graph_pct > 0
UNION ALL
SELECT
    run_id,
    'steps_unusable',
    'Steps are annotated, but no two steady steps in a row could be linked to device work. '
    || 'Capture at least three steps after the warm-up.'
FROM facts
WHERE device_ops > 0 AND step_basis <> 'step' AND run_id IN (SELECT run_id FROM annotated_steps)
UNION ALL
SELECT
    run_id,
    'recompiled',
    'Compiled again during the capture: '
    || string_agg(DISTINCT function_name, ', ' ORDER BY function_name)
    || '. The compilations view says when.'
FROM _compilations
-- JAX compiles its own eager helpers for each new shape, which is no fault of the program.
WHERE is_recompile AND function_name NOT IN (
        'broadcast_in_dim', 'convert_element_type', 'iota', 'reshape', 'squeeze', 'concatenate',
        'slice', 'dynamic_slice', 'transpose', '_normal', '_uniform', '_threefry_split'
    )
GROUP BY run_id
UNION ALL
SELECT
    run_id,
    'several_steps',
    'The steps are the annotations named ' || min(a.name) || ', not '
    || string_agg(DISTINCT m.name, ' or ' ORDER BY m.name)
    || '. `opledger rebuild RUN --program NAME` chooses another.'
FROM (SELECT DISTINCT run_id, name FROM annotated_steps) AS a
INNER JOIN step_marks AS m USING (run_id)
WHERE m.name <> a.name AND m.step_num IS NOT NULL AND run_id NOT IN (FROM runs_with_named_steps)
GROUP BY run_id
UNION ALL
SELECT
    run_id,
    'unknown_program',
    'No program named ' || given_program || ' ran. These did: '
    || coalesce(string_agg(DISTINCT program, ', ' ORDER BY program), 'none')
FROM _runs
LEFT JOIN programs USING (run_id)
WHERE
    given_program IS NOT NULL AND run_id NOT IN (SELECT run_id FROM executions)
    AND run_id NOT IN (FROM runs_with_named_steps)
GROUP BY run_id, given_program
UNION ALL
SELECT
    run_id,
    'hosts_apart',
    'The files of this run were captured ' || (max(epoch_ns) - min(epoch_ns)) // 60000000000
    || ' minutes apart. If they are separate captures, ingest them one at a time.'
FROM _hosts
GROUP BY run_id
HAVING max(epoch_ns) - min(epoch_ns) > 600000000000;
