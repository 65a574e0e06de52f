-- What each of two runs spent its step on: one row per run and instruction, plus rows for idle
-- time, compilation and (before format 3) work between steps. A run's rows add up to its time in
-- run_diff. Rows that are not ops get a negative op_id, so that item_id is unique.
--
-- reads: _device_ops, _diff_sides, _run_step_times, _runs
CREATE MACRO _diff_items(base, run) AS TABLE
    WITH sides AS (
        SELECT * FROM _diff_sides(base, run)
    ),

    rest AS (
        SELECT
            s.is_new,
            CASE WHEN r.source = 'trace' THEN 'IDLE' ELSE '(outside ops)' END AS idle_label,
            CASE WHEN max(t.idle_ps) OVER () > 0 THEN (t.idle_ps - t.compile_ps) / 1e6 END
                AS idle_us,
            t.compile_ps / 1e6 AS compile_us,
            t.between_ps / 1e6 AS between_us
        FROM sides AS s
        INNER JOIN _run_step_times AS t ON s.run_id = t.run_id
        INNER JOIN _runs AS r ON s.run_id = r.run_id
        WHERE s.basis <> 'capture'
    ),

    items AS (
        SELECT
            s.is_new,
            TRUE AS is_op,
            o.op_id,
            o.op_key,
            o.layer_key,
            o.op_name,
            o.op_type,
            o.scope,
            o.layer,
            o.category,
            coalesce(o.op_class, '(unknown)') AS own_class,
            coalesce(o.training_phase, '(unknown)') AS phase,
            o.collective,
            o.member_keys,
            o.program,
            o.program_number,
            CASE s.basis WHEN 'capture' THEN o.wall_ps ELSE o.per_step_ps END / 1e6 AS time_us,
            CASE s.basis WHEN 'capture' THEN o.executions ELSE o.per_step_calls END AS calls
        FROM _device_ops AS o
        INNER JOIN sides AS s ON o.run_id = s.run_id
        UNION ALL
        SELECT
            is_new, FALSE, op_id, label, label, label, label, label, label, label, label, label,
            NULL, NULL, NULL, NULL, time_us, NULL
        FROM (
            SELECT is_new, -1 AS op_id, idle_label AS label, idle_us AS time_us FROM rest
            UNION ALL
            SELECT is_new, -2, '(compilation)', nullif(compile_us, 0) FROM rest
            UNION ALL
            SELECT is_new, -3, '(between steps)', nullif(between_us, 0) FROM rest
        ) AS r
    )

    SELECT
        *,
        2 * op_id + CASE WHEN is_new THEN 1 ELSE 0 END AS item_id,
        CASE WHEN is_new THEN NULL ELSE time_us END AS base_us,
        CASE WHEN is_new THEN time_us END AS new_us
    FROM items
    WHERE time_us IS NOT NULL;
