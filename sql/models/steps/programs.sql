-- One row per run and compiled program.
--
-- reads: steps.program_launches
CREATE TABLE steps.programs AS
SELECT
    run_id,
    program,
    variant,
    min(program_number) AS program_number,
    min(input_shapes) AS input_shapes,
    min(program_id) AS program_id,
    count(*) AS executions,
    count(DISTINCT device_id) AS device_count,
    sum(wall_ps) AS wall_ps
FROM steps.program_launches
GROUP BY run_id, program, variant;
