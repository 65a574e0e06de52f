-- One row per aggregated kernel.
--
-- reads: gpu.aggregates
INSERT INTO contract.spans BY NAME
FROM gpu.aggregates;
