-- One row per run and program, with repeated compilations of it added up. `same_name_programs`
-- counts the run's programs of its name, and `same_input_programs` those of them with the same
-- inputs, or with unknown ones. Both include the program itself.
--
-- reads: _programs
CREATE VIEW _program_times AS
WITH programs AS (
    SELECT
        run_id,
        program,
        coalesce(program_number, 0) AS program_number,
        min(program_id) AS program_id,
        min(input_shapes) AS input_shapes,
        min(own_shapes) AS own_shapes,
        min(work_key) AS work_key,
        coalesce(bool_or(is_main), FALSE) AS is_main,
        cast(sum(executions) AS BIGINT) AS executions,
        max(device_count) AS device_count,
        sum(wall_ps) / 1e6 AS wall_time_us,
        min(step_executions) AS per_step,
        min(median_ps) / 1e6 AS median_us,
        min(p99_ps) / 1e6 AS p99_us,
        min(spread_ps) / 1e6 AS spread_us,
        min(mean_ps) / 1e6 AS mean_us,
        min(compile_ps) / 1e6 AS compile_us,
        min(stddev_ps) / 1e6 AS stddev_us
    FROM _programs
    GROUP BY run_id, program, coalesce(program_number, 0)
),

placed AS (
    SELECT
        *,
        100 * (wall_time_us / nullif(sum(wall_time_us) OVER (PARTITION BY run_id), 0)) AS wall_pct,
        row_number() OVER (
            PARTITION BY run_id ORDER BY wall_time_us DESC, program ASC, program_number ASC
        ) AS rank,
        count(*) OVER (PARTITION BY run_id, program) AS same_name_programs,
        row_number() OVER (PARTITION BY run_id, program ORDER BY median_us, program_number)
            AS place_in_name,
        count(*) OVER (PARTITION BY run_id, program, input_shapes) AS same_input_programs,
        row_number() OVER (
            PARTITION BY run_id, program, input_shapes ORDER BY median_us, program_number
        ) AS place
    FROM programs
)

SELECT
    *,
    concat_ws('|', program, input_shapes, CASE WHEN same_input_programs > 1 THEN work_key END)
        AS identity,
    nullif(
        concat_ws(
            ' ',
            array_to_string(own_shapes, ', '),
            CASE
                WHEN input_shapes IS NULL AND same_name_programs > 1
                    THEN '#' || cast(place_in_name AS VARCHAR)
                WHEN same_input_programs > 1 THEN '#' || cast(place AS VARCHAR)
            END
        ),
        ''
    ) AS inputs
FROM placed;
