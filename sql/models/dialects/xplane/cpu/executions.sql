-- One row per execution of a program on a device.
--
-- reads: cpu.marked_thunks, xplane.kind_ops
CREATE TABLE cpu.executions AS
SELECT
    t.launch_id, k.device_id, coalesce(k.program, 'unknown') AS program, k.program_id,
    t.execution_id
FROM (
    SELECT launch_id, min(execution_id) AS execution_id, min(kind_id) AS kind_id
    FROM cpu.marked_thunks
    GROUP BY launch_id
) AS t
INNER JOIN xplane.kind_ops AS k USING (kind_id);
