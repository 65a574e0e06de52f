-- One row per program execution.
--
-- reads: tpu.modules
INSERT INTO contract.launches BY NAME
SELECT launch_id, device_id, program, program_id, clock_offset_ps FROM tpu.modules;
