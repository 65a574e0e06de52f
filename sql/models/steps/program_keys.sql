-- One row per device and program. Hosts number their programs separately, so across hosts a program
-- is its name and its order among that host's programs of the name.
--
-- reads: timing.devices, timing.launch_times
CREATE TABLE steps.program_keys AS
SELECT
    l.device_id,
    l.program,
    l.program_id,
    dense_rank() OVER (PARTITION BY d.host_id, l.program ORDER BY l.program_id) AS variant
FROM (
    SELECT DISTINCT device_id, program, program_id
    FROM timing.launch_times
    WHERE program IS NOT NULL
) AS l
INNER JOIN timing.devices AS d USING (device_id);
