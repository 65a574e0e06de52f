-- One row per execution of a program on a device.
--
-- reads: cpu.executions
INSERT INTO contract.launches BY NAME
SELECT * EXCLUDE (execution_id) FROM cpu.executions;
