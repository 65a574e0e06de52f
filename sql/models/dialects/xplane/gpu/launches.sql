-- One row per launch. Its program is named by its module event, or else by its kernels.
--
-- reads: gpu.launch_groups, xla.device_kinds, xplane.kinds
INSERT INTO contract.launches BY NAME
SELECT
    g.launch_id,
    g.device_id,
    coalesce(replace(module.name, ':XLA GPU module', ''), kernel.program) AS program,
    g.program_id
FROM gpu.launch_groups AS g
INNER JOIN xla.device_kinds AS kernel USING (kind_id)
LEFT JOIN xplane.kinds AS module ON module.kind_id = g.module_kind_id;
