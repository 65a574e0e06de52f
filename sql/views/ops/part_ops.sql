-- One row per run and op, over one part of the run. `per` is 'capture', 'step' (the mean steady
-- step on one device) or 'execution' (the mean execution of a program). `of_program` and
-- `of_number`, unless NULL, keep only the ops of that program and program_number.
--
-- reads: _ops_per_step, _programs, _run_step_times
CREATE MACRO _part_ops(per, of_program, of_number) AS TABLE
    WITH executed AS (
        SELECT run_id, sum(executions) AS times
        FROM _programs
        WHERE
            per = 'execution' AND program = of_program
            AND coalesce(coalesce(program_number, 0) = of_number, TRUE)
        GROUP BY run_id
    ),

    ops AS (
        SELECT
            o.*,
            coalesce(e.times, 1) AS times,
            CASE WHEN o.kind = 'idle' AND o.side = 'device' THEN t.idle_ps END AS step_idle_ps,
            CASE per
                WHEN 'step' THEN coalesce(o.steady_occurrences, 0)
                ELSE o.occurrences / coalesce(e.times, 1)
            END AS count_in_part,
            CASE per WHEN 'capture' THEN 1 ELSE count_in_part / nullif(o.occurrences, 0) END
                AS share
        FROM _ops_per_step AS o
        LEFT JOIN executed AS e ON o.run_id = e.run_id
        LEFT JOIN (SELECT * FROM _run_step_times WHERE per = 'step') AS t ON o.run_id = t.run_id
        WHERE
            (of_program IS NULL OR o.program = of_program)
            AND coalesce(coalesce(o.program_number, 0) = of_number, TRUE)
    )

    SELECT
        o.* EXCLUDE (
            occurrences, executions, total_ps, self_ps, wall_ps, flops, model_flops, bytes_accessed
        ),
        o.count_in_part AS occurrences,
        o.executions * o.share AS executions,
        cast(CASE per
            WHEN 'step' THEN coalesce(o.step_idle_ps, o.steady_total_ps) ELSE o.total_ps / o.times
        END AS bigint) AS total_ps,
        cast(CASE per
            WHEN 'step' THEN coalesce(o.step_idle_ps, o.steady_self_ps) ELSE o.self_ps / o.times
        END AS bigint) AS self_ps,
        cast(CASE per
            WHEN 'step' THEN coalesce(o.per_step_ps, 0) ELSE o.wall_ps / o.times
        END AS bigint) AS wall_ps,
        o.flops * o.share AS flops,
        o.model_flops * o.share AS model_flops,
        o.bytes_accessed * o.share AS bytes_accessed
    FROM ops AS o
    WHERE
        per <> 'step' OR o.step_idle_ps IS NOT NULL
        OR (o.side = 'device' AND (o.steady_occurrences > 0 OR o.steady_self_ps > 0));
