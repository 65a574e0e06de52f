-- One row per GPU with aggregated kernels.
--
-- reads: gpu.aggregates
INSERT INTO contract.blind_spots BY NAME
SELECT DISTINCT lane_id FROM gpu.aggregates;
