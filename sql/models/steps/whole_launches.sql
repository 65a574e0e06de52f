-- One row per execution of a program that the capture's edges did not cut.
--
-- reads: steps.program_launches
CREATE TABLE steps.whole_launches AS
SELECT run_id, launch_id, program, program_number
FROM steps.program_launches
WINDOW alike AS (PARTITION BY device_id, program, program_number)
QUALIFY
    (start_ps > min(start_ps) OVER alike AND start_ps < max(start_ps) OVER alike)
    OR span_count >= -quantile_disc(-span_count, 0.5) OVER alike;
