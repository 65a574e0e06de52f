-- One row per measure of the work of two runs, none of which depends on time. Runs with annotated
-- steps are compared per step, as are loops without programs. Others are compared program by
-- program, per execution.
--
-- program: The program. NULL for a step, and for memory.
-- measure: flops, bytes, collective_bytes, peak_memory_bytes, or program_bytes, which is the size
--   of the largest program, where the peak is an allocator's.
-- base_value: The measure in the first run, on one device. NULL if it lacks the program.
-- new_value: The same in the second.
-- change_pct: The change, as a percentage of base_value.
-- share_pct: The program's share of the measure in the whole second run, 0-100.
--
-- reads: _diff_sides, _memories, _ops, _program_pairs, _summaries
CREATE MACRO work_diff(base, run) AS TABLE
    WITH sides AS (
        SELECT * FROM _diff_sides(base, run)
    ),

    -- Programs that are unmatched, or share both name and inputs, are pooled by name.
    units AS (
        SELECT
            is_new,
            program,
            program_number,
            concat_ws(' ', program, CASE WHEN same_input_programs = 1 THEN inputs END) AS label,
            CASE
                WHEN matched_by IS NULL OR same_input_programs > 1 THEN program
                ELSE cast(pair_key AS varchar)
            END AS unit
        FROM _program_pairs(base, run)
    ),

    ops AS (
        SELECT
            s.is_new,
            CASE WHEN s.basis = 'step' THEN '' ELSE u.unit END AS unit,
            CASE WHEN s.basis <> 'step' THEN u.label END AS label,
            CASE
                WHEN s.basis = 'step' OR (s.basis = 'repeat' AND o.program IS NULL)
                    THEN o.step_calls
                ELSE o.program_calls
            END AS calls,
            o.executions,
            o.work_flops,
            CASE WHEN o.async_part = 'start' THEN 0 ELSE o.work_bytes END AS work_bytes,
            CASE WHEN o.collective IS NULL THEN 0 ELSE o.payload_bytes END AS sent_bytes
        FROM _ops AS o
        INNER JOIN sides AS s ON o.run_id = s.run_id
        LEFT JOIN units AS u
            ON s.is_new = u.is_new AND o.program = u.program AND o.program_number = u.program_number
        WHERE o.work_flops IS NOT NULL OR o.work_bytes IS NOT NULL
    ),

    amounts AS (
        SELECT is_new, unit, label, calls, executions, 'flops' AS measure, work_flops AS amount
        FROM ops
        UNION ALL
        SELECT is_new, unit, label, calls, executions, 'bytes', work_bytes FROM ops
        UNION ALL
        SELECT is_new, unit, label, calls, executions, 'collective_bytes', sent_bytes FROM ops
    ),

    totals AS (
        SELECT
            measure,
            coalesce(min(CASE WHEN is_new THEN label END), min(label)) AS program,
            round(sum(CASE WHEN NOT is_new THEN amount * calls END)) AS base_value,
            round(sum(CASE WHEN is_new THEN amount * calls END)) AS new_value,
            sum(CASE WHEN is_new THEN amount * executions ELSE 0 END) AS in_all
        FROM amounts
        WHERE calls > 0
        GROUP BY unit, measure
    ),

    memories AS (
        SELECT
            s.is_new,
            m.memory_source,
            m.peak_memory_bytes,
            max(CASE WHEN p.memory IS NULL THEN p.peak_bytes END) AS program_bytes
        FROM sides AS s
        INNER JOIN _summaries AS m ON s.run_id = m.run_id
        INNER JOIN _memories AS p ON s.run_id = p.run_id
        GROUP BY s.is_new, m.memory_source, m.peak_memory_bytes
    ),

    measures AS (
        SELECT
            program, measure, base_value, new_value,
            100 * in_all / nullif(sum(in_all) OVER (PARTITION BY measure), 0) AS share_pct
        FROM totals
        WHERE base_value > 0 OR new_value > 0
        UNION ALL
        SELECT NULL, 'peak_memory_bytes', b.peak_memory_bytes, n.peak_memory_bytes, 100
        FROM memories AS b
        INNER JOIN memories AS n ON n.is_new AND NOT b.is_new AND b.memory_source = n.memory_source
        UNION ALL
        SELECT NULL, 'program_bytes', b.program_bytes, n.program_bytes, 100
        FROM memories AS b
        INNER JOIN memories AS n ON n.is_new AND NOT b.is_new
        WHERE
            'allocator' IN (b.memory_source, n.memory_source)
            AND b.program_bytes + n.program_bytes > 0
    )

    SELECT
        program,
        measure,
        base_value,
        new_value,
        100 * (new_value / nullif(base_value, 0) - 1) AS change_pct,
        share_pct
    FROM measures;
