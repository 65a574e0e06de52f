-- One row per op of the kernels that XLA tried while it compiled.
--
-- reads: xplane.kind_ops
-- when: FROM xplane.kind_ops WHERE program = 'autotuning'
INSERT INTO contract.setup_ops BY NAME
SELECT DISTINCT op_id FROM xplane.kind_ops WHERE program = 'autotuning';
