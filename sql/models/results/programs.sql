-- One row per run and compiled program.
--
-- reads: steps.executions, steps.program_launches, steps.programs
INSERT INTO _programs BY NAME
WITH timed AS (
    SELECT
        run_id,
        program,
        program_number,
        median(wall_ps) AS median_ps,
        quantile_cont(wall_ps, 0.99) AS p99_ps,
        round(1.4826 * mad(wall_ps::DOUBLE)) AS spread_ps,
        bool_or(launch_id IN (SELECT e.launch_id FROM steps.executions AS e)) AS is_main
    FROM steps.program_launches
    GROUP BY ALL
),

inputs AS (
    SELECT
        run_id,
        program,
        program_number,
        count(*) OVER (PARTITION BY run_id, program) AS namesakes,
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

told_apart AS (
    SELECT run_id, program, program_number, list(shape ORDER BY shape) AS own_shapes
    FROM (
        FROM shapes
        WINDOW same_shape AS (PARTITION BY run_id, program, shape)
        QUALIFY count(*) OVER same_shape < namesakes OR copies > min(copies) OVER same_shape
    )
    GROUP BY ALL
)

SELECT * EXCLUDE (variant)
FROM steps.programs
INNER JOIN timed USING (run_id, program, program_number)
LEFT JOIN told_apart USING (run_id, program, program_number);
