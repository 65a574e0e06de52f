-- One row per device and compiled program. Each host has its own program ids, so programs are
-- matched across hosts by `variant`: their order among the host's programs of that name. If a
-- program keeps being compiled, its variants share a program_number. All do if nearly every call
-- compiles, and otherwise those with the same inputs.
--
-- reads: contract.programs, steps.compilations, timing.devices, timing.launch_times
CREATE TABLE steps.program_keys AS
WITH ran AS (
    SELECT device_id, program, program_id, count(*) AS executions
    FROM timing.launch_times
    WHERE program IS NOT NULL
    GROUP BY ALL
),

inputs AS (
    SELECT run_id, program, program_id, min(input_shapes) AS input_shapes
    FROM contract.programs
    GROUP BY ALL
),

variants AS (
    SELECT
        d.run_id,
        l.*,
        i.input_shapes,
        dense_rank() OVER (PARTITION BY d.host_id, l.program ORDER BY l.program_id) AS variant,
        program_letters(l.program) IN (
            SELECT program_letters(c.program) FROM steps.compilations AS c
            WHERE c.recurs AND c.host_id = d.host_id
        ) AS recurs,
        count(*) OVER same_name >= greatest(4, 0.75 * sum(l.executions) OVER same_name)
            AS compiles_each_call
    FROM ran AS l
    INNER JOIN timing.devices AS d USING (device_id)
    LEFT JOIN inputs AS i
        ON
            d.run_id = i.run_id AND l.program = i.program
            AND l.program_id IS NOT DISTINCT FROM i.program_id
    WINDOW same_name AS (PARTITION BY l.device_id, l.program)
)

SELECT
    * EXCLUDE (executions, recurs, compiles_each_call),
    CASE
        WHEN recurs AND compiles_each_call THEN 1
        WHEN recurs AND input_shapes IS NOT NULL
            THEN min(variant) OVER (PARTITION BY device_id, program, input_shapes)
        ELSE variant
    END AS program_number
FROM variants;
