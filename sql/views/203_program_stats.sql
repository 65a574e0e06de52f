-- One row per run and compiled program that ran on a device.
--
-- executions: How often it ran, added over devices.
-- device_count: The devices that ran it.
-- wall_time_us: The wall time of its ops, in µs.
-- avg_time_us: Wall time per execution, in µs.
CREATE VIEW program_stats AS
SELECT
    run_id,
    program,
    program_id,
    executions,
    device_count,
    wall_ps / 1e6 AS wall_time_us,
    wall_ps / 1e6 / executions AS avg_time_us
FROM _programs;
