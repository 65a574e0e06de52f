-- One row per stretch that a full trace buffer lost.
--
-- reads: raw.events, xplane.devices, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'tpu' AND name = 'Trace Buffers Dropped'
INSERT INTO contract.blind_spots BY NAME
SELECT d.device_id AS lane_id, e.start_ps, e.start_ps + e.duration_ps AS end_ps
FROM raw.events AS e
INNER JOIN xplane.kinds AS k USING (kind_id)
INNER JOIN xplane.devices AS d USING (plane_id)
WHERE k.platform = 'tpu' AND k.name = 'Trace Buffers Dropped';
