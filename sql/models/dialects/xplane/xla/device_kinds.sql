-- One row per kind of device event, with its device, program and HLO module.
--
-- reads: _hlo_programs, xla.program_modules, xplane.devices, xplane.kinds
CREATE TABLE xla.device_kinds AS
WITH by_id AS (
    SELECT host_id, program_id, min(name) AS name, min(module_id) AS module_id
    FROM _hlo_programs
    GROUP BY ALL
)

SELECT
    k.kind_id,
    d.device_id,
    coalesce(k.program_id, filed.program_id) AS program_id,
    coalesce(k.stats['hlo_module'], by_id.name, k.name_stats['hlo_module']) AS program,
    CASE
        WHEN m.program IS NOT NULL THEN m.module_id
        WHEN coalesce(k.stats['hlo_module'], by_id.name) = by_id.name THEN by_id.module_id
    END AS module_id,
    coalesce(m.is_certain, TRUE) AS is_module_certain
FROM xplane.kinds AS k
INNER JOIN xplane.devices AS d USING (plane_id, device)
LEFT JOIN by_id ON k.host_id = by_id.host_id AND k.program_id = by_id.program_id
LEFT JOIN xla.program_modules AS m
    ON
        k.host_id = m.host_id AND k.stats['hlo_module'] = m.program
        AND k.program_id IS NOT DISTINCT FROM m.program_id
LEFT JOIN (
    SELECT host_id, module_id, min(program_id) AS program_id FROM _hlo_programs GROUP BY ALL
) AS filed ON m.host_id = filed.host_id AND m.module_id = filed.module_id;
