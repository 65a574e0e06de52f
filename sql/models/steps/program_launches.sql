-- One row per launch of a program.
--
-- reads: steps.program_keys, timing.launch_times
CREATE VIEW steps.program_launches AS
SELECT l.*, k.variant, k.program_number, k.input_shapes
FROM timing.launch_times AS l
INNER JOIN steps.program_keys AS k
    ON
        l.device_id = k.device_id AND l.program = k.program
        AND l.program_id IS NOT DISTINCT FROM k.program_id;
