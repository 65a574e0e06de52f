-- One row per run and compiled program.
--
-- reads: breakdown.launches, breakdown.steps, contract.launches, contract.ops, steps.compile_waits,
--   steps.program_launches, steps.programs
INSERT INTO _programs BY NAME
WITH launches AS (
    SELECT
        l.*,
        coalesce(w.recurring_ps, 0) AS waited_ps,
        row_number() OVER (
            PARTITION BY l.device_id, l.program, l.program_number
            ORDER BY l.wall_ps + waited_ps DESC
        ) > 1 AS is_usual
    FROM steps.program_launches AS l
    LEFT JOIN steps.compile_waits AS w USING (launch_id)
),

timed AS (
    SELECT
        run_id,
        program,
        program_number,
        median(wall_ps) AS median_ps,
        quantile_cont(wall_ps, 0.99) AS p99_ps,
        round(1.4826 * mad(wall_ps::DOUBLE)) AS spread_ps,
        round(avg(wall_ps) FILTER (is_usual)) AS mean_ps,
        round(avg(waited_ps) FILTER (is_usual)) AS compile_ps,
        round(stddev_samp(wall_ps + waited_ps) FILTER (is_usual)) AS stddev_ps,
        (run_id, program) IN (
            SELECT (s.run_id, s.name) FROM breakdown.steps AS s WHERE s.basis = 'execution'
        ) AS is_main
    FROM launches
    GROUP BY run_id, program, program_number
),

in_steps AS (
    SELECT s.run_id, l.program, count(*) / s.steps AS step_executions
    FROM breakdown.launches
    INNER JOIN breakdown.steps AS s USING (step_id)
    INNER JOIN contract.launches AS l USING (launch_id)
    WHERE s.status = 'steady'
    GROUP BY s.run_id, l.program, s.steps
),

work AS (
    SELECT
        p.run_id,
        p.program,
        p.program_number,
        format('{:.5e} {:.5e}', sum(o.work_flops), sum(o.work_bytes)) AS work_key
    FROM (
        SELECT run_id, program, program_number, arg_min(program_id, variant) AS program_id
        FROM steps.programs
        GROUP BY ALL
    ) AS p
    INNER JOIN contract.ops AS o USING (run_id, program, program_id)
    GROUP BY ALL
),

inputs AS (
    SELECT
        run_id,
        program,
        program_number,
        count(*) OVER (PARTITION BY run_id, program) AS same_name_programs,
        unnest(string_split(arg_min(input_shapes, variant), ', ')) AS counted
    FROM steps.programs
    GROUP BY run_id, program, program_number
),

shapes AS (
    SELECT
        *,
        regexp_replace(counted, ' x\d+$', '') AS shape,
        coalesce(try_cast(regexp_extract(counted, ' x(\d+)$', 1) AS INTEGER), 1) AS copies
    FROM inputs
),

distinguishing AS (
    SELECT run_id, program, program_number, list(shape ORDER BY shape) AS own_shapes
    FROM (
        FROM shapes
        WINDOW same_shape AS (PARTITION BY run_id, program, shape)
        QUALIFY count(*) OVER same_shape < same_name_programs
            OR copies > min(copies) OVER same_shape
    )
    GROUP BY ALL
)

SELECT * EXCLUDE (variant)
FROM steps.programs
INNER JOIN timed USING (run_id, program, program_number)
LEFT JOIN in_steps USING (run_id, program)
LEFT JOIN work USING (run_id, program, program_number)
LEFT JOIN distinguishing USING (run_id, program, program_number);
