-- One row per collective that has a start op and a done op.
--
-- reads: xplane.kind_ops
INSERT INTO contract.async_pairs BY NAME
SELECT DISTINCT done.op_id AS done_op_id, started.op_id AS start_op_id
FROM xplane.kind_ops AS done
INNER JOIN xplane.kind_ops AS started
    ON
        done.run_id = started.run_id AND done.started_by = started.hlo_op
        AND (done.platform = 'tpu' OR done.device_id = started.device_id)
        AND done.program_id IS NOT DISTINCT FROM started.program_id
WHERE done.activity = 'communication';
