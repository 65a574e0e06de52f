-- One row per host and program that ran, with the buffers that it needs on one device: its inputs,
-- outputs, constants and scratch.
--
-- reads: _hlo_buffers, _hosts, xla.device_kinds, xplane.devices
-- when: FROM _hlo_buffers
INSERT INTO _memories BY NAME
WITH sizes AS (
    SELECT module_id, try_cast(sum(size) AS BIGINT) AS peak_bytes
    FROM _hlo_buffers
    WHERE memory_space = 0 AND size >= 0
    GROUP BY module_id
)

SELECT
    d.run_id, h.name AS host, k.program, k.program_id, TRUE AS is_device,
    max(s.peak_bytes) AS peak_bytes
FROM xla.device_kinds AS k
INNER JOIN xplane.devices AS d USING (device_id)
INNER JOIN _hosts AS h USING (host_id)
INNER JOIN sizes AS s USING (module_id)
WHERE k.is_module_certain AND k.program IS NOT NULL
GROUP BY ALL;
