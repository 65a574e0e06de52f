-- One row for each thing that makes this run's figures doubtful.
INSERT INTO _model_warnings BY NAME
WITH facts AS (
    SELECT
        (SELECT count(*) FROM events) AS events,
        (SELECT count(*) FROM devices) AS device_planes,
        (SELECT count(*) FROM _hlo_programs) AS programs,
        (SELECT count(*) FROM _ops WHERE side = 'host' AND kind = 'op') AS host_ops,
        (SELECT count(*) FROM annotated_steps) AS annotations,
        (
            SELECT string_agg(DISTINCT function_name, ', ' ORDER BY function_name)
            FROM compilations WHERE is_recompile
        ) AS recompiled,
        (SELECT (max(epoch_ns) - min(epoch_ns)) // 1000000000 FROM _hosts) AS hosts_apart_s,
        (SELECT string_agg(DISTINCT program, ', ' ORDER BY program) FROM programs) AS program_names,
        (SELECT given_program FROM _runs) AS given_program,
        EXISTS (FROM executions) AS has_main_program,
        (FROM basis) AS basis,
        count(*) AS device_ops,
        sum(wall_ps) AS busy_ps,
        100 * sum(wall_ps) FILTER (kind = 'unattributed') / nullif(busy_ps, 0) AS unattributed_pct,
        100 * sum(wall_ps) FILTER (op_id IN (
            SELECT k.op_id FROM kind_ops AS k
            WHERE k.hlo_op IS NOT NULL AND NOT k.has_hlo AND k.platform <> 'tpu'
        )) / nullif(busy_ps, 0) AS no_hlo_pct,
        100 * sum(wall_ps) FILTER (op_id IN (
            SELECT k.op_id FROM kind_ops AS k
            INNER JOIN kinds AS raw USING (kind_id)
            WHERE k.in_graph OR raw.stats['cuda_graph_exec_id'] IS NOT NULL
        )) / nullif(busy_ps, 0) AS graph_pct
    FROM _ops
    WHERE side = 'device' AND kind <> 'idle'
)

SELECT w.code, w.message
FROM (
    SELECT
        unnest([
            {
                'code': 'empty_device',
                'message': CASE WHEN device_ops = 0 AND device_planes > 0 THEN
                        'The devices recorded no ops. Run the program, and block on its result, inside the '
                        || 'traced region; on a GPU, check that the profiler can load CUPTI or rocprofiler.'
                END
            },
            {
                'code': 'no_device_ops',
                'message': CASE WHEN
                        device_ops = 0 AND device_planes = 0 AND host_ops > 0 AND events > 0
                        THEN
                            'Only host ops were recorded. If device work was expected, run it, and block on its '
                            || 'result, inside the traced region.'
                END
            },
            {
                'code': 'no_ops',
                'message': CASE WHEN device_ops = 0 AND device_planes = 0 AND host_ops = 0
                        AND (SELECT source FROM _runs) = 'trace' THEN
                        format(
                            'No XLA or TensorFlow ops were found. The {} events are in the events view.',
                            events
                        )
                END
            },
            {
                'code': 'missing_hlo',
                'message': CASE WHEN no_hlo_pct > 0 THEN format(
                            '{:.0f}% of device time has no HLO, so its op names, categories and source lines are '
                            || 'incomplete. Ingest the .xplane.pb, captured with enable_hlo_proto on.',
                            no_hlo_pct
                        )
                END
            },
            {
                'code': 'unattributed',
                'message': CASE WHEN unattributed_pct >= 10 THEN format(
                            '{:.0f}% of device time belongs to no framework op. It is listed under kernel or '
                            || 'instruction names, with kind ''unattributed''.',
                            unattributed_pct
                        )
                END
            },
            {
                'code': 'cuda_graphs',
                'message': CASE WHEN graph_pct > 0 THEN format(
                            '{:.0f}% of device time ran inside CUDA graphs, which hide op names. Capture with '
                            || 'XLA_FLAGS=--xla_gpu_enable_command_buffer= to see them all.',
                            graph_pct
                        )
                END
            },
            {
                'code': 'recompiled',
                'message': 'Compiled again during the capture: ' || recompiled
                || '. The compilations view says when.'
            },
            {
                'code': 'steps_unusable',
                'message': CASE WHEN annotations > 0 AND device_ops > 0 AND basis <> 'step' THEN
                        'Steps are annotated, but no two steady steps in a row could be linked to device '
                        || 'work. Capture at least three steps after the warm-up.'
                END
            },
            {
                'code': 'unknown_program',
                'message': CASE WHEN NOT has_main_program THEN
                        'No program named ' || given_program || ' ran. These did: '
                        || coalesce(program_names, 'none') || '.'
                END
            },
            {
                'code': 'hosts_apart',
                'message': CASE WHEN hosts_apart_s > 600 THEN format(
                            'The files of this run were captured {} minutes apart. If they are separate '
                            || 'captures, ingest them one at a time.',
                            hosts_apart_s // 60
                        )
                END
            }
        ]) AS w
    FROM facts
)
WHERE w.message IS NOT NULL;
