-- One row per kind of device event, with its device, program and HLO module.
--
-- reads: _hlo_programs, xplane.devices, xplane.kinds
CREATE TABLE xla.device_kinds AS
WITH programs_by_name AS (
    SELECT host_id, name, min(program_id) AS program_id
    FROM _hlo_programs
    GROUP BY ALL
    HAVING count(*) = 1
)

SELECT
    k.kind_id,
    d.device_id,
    coalesce(k.program_id, by_name.program_id) AS program_id,
    coalesce(p.name, k.stats['hlo_module'], k.name_stats['hlo_module']) AS program,
    p.module_id
FROM xplane.kinds AS k
INNER JOIN xplane.devices AS d USING (plane_id, device)
LEFT JOIN programs_by_name AS by_name
    ON by_name.host_id = k.host_id AND by_name.name = k.stats['hlo_module']
LEFT JOIN _hlo_programs AS p
    ON p.host_id = k.host_id AND p.program_id = coalesce(k.program_id, by_name.program_id);
