-- One row per run and thing that it lacks, or that makes its steps doubtful.
--
-- reads: _hosts, _ops, _runs, _summaries, contract.compilations, contract.step_marks,
--   contract.warnings, steps.annotated, steps.named_launches, steps.programs, steps.ranges,
--   timing.launch_times
INSERT INTO _model_warnings (run_id, code, message)
WITH facts AS MATERIALIZED (
    SELECT
        run_id,
        r.source,
        s.step_basis,
        s.event_count AS events,
        s.platform IS NOT NULL AS has_devices,
        count(*) FILTER (side = 'device') AS device_ops,
        count(*) FILTER (side = 'host') AS host_ops
    FROM _runs AS r
    INNER JOIN _summaries AS s USING (run_id)
    LEFT JOIN (FROM _ops WHERE kind <> 'idle') USING (run_id)
    WHERE run_id NOT IN (SELECT w.run_id FROM contract.warnings AS w WHERE w.code = 'no_device_ops')
    GROUP BY ALL
),

named AS MATERIALIZED (
    SELECT run_id FROM timing.launch_times SEMI JOIN steps.named_launches USING (launch_id)
    UNION
    SELECT run_id FROM steps.ranges WHERE is_named
    UNION
    SELECT run_id FROM _runs AS r INNER JOIN steps.annotated AS a USING (run_id)
    WHERE a.name = r.given_program
)

FROM contract.warnings
UNION ALL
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
    format('No ops of a known profiler were found. The {} events are in the events view.', events)
FROM facts
WHERE device_ops + host_ops = 0 AND NOT has_devices AND source = 'trace'
UNION ALL
SELECT
    run_id,
    'steps_unusable',
    'Steps are annotated, but no whole one without a compilation could be linked to device '
    || 'work. Capture at least three steps after the warm-up.'
FROM facts
WHERE
    device_ops > 0 AND step_basis <> 'step' AND run_id IN (SELECT run_id FROM steps.annotated)
    AND run_id NOT IN (FROM named)
UNION ALL
SELECT
    run_id,
    'recompiled',
    'Compiled again during the capture: '
    || string_agg(DISTINCT function_name, ', ' ORDER BY function_name)
    || '. The compilations view says when.'
FROM contract.compilations
INNER JOIN _hosts USING (host_id)
WHERE is_recompile AND NOT is_routine
GROUP BY run_id
UNION ALL
SELECT
    run_id,
    'several_steps',
    'The steps are the annotations named ' || min(a.name) || ', not '
    || string_agg(DISTINCT m.name, ' or ' ORDER BY m.name)
    || '. `opledger rebuild RUN --program NAME` chooses another.'
FROM (SELECT DISTINCT run_id, name FROM steps.annotated) AS a
INNER JOIN contract.step_marks AS m USING (run_id)
WHERE
    m.name <> a.name AND m.step_num IS NOT NULL AND run_id NOT IN (FROM named)
    AND a.name NOT ILIKE '%train%' AND NOT regexp_matches(m.name, '(?i)eval|valid|test|^val\b')
GROUP BY run_id
UNION ALL
SELECT
    run_id,
    'unknown_program',
    'No program or annotation named ' || given_program || ' ran. These did: '
    || array_to_string(list(coalesce(c.name, 'none') ORDER BY c.name)[:20], ', ')
FROM _runs
LEFT JOIN (
    SELECT run_id, program AS name FROM steps.programs
    UNION
    SELECT run_id, name
    FROM steps.ranges
    SEMI JOIN (FROM _runs WHERE given_program IS NOT NULL) USING (run_id)
) AS c USING (run_id)
WHERE given_program IS NOT NULL AND run_id NOT IN (FROM named)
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
