-- One row per device.
--
-- reads: contract.lanes
CREATE VIEW timing.devices AS
SELECT * RENAME (lane_id AS device_id) FROM contract.lanes WHERE side = 'device';
