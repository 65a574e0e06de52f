-- One row per kernel or copy. They never nest.
--
-- reads: gpu.launched
INSERT INTO contract.spans BY NAME
SELECT
    span_of(event_id, 0) AS span_id,
    device_id AS lane_id,
    op_id,
    launch_id,
    start_ps,
    start_ps + duration_ps AS end_ps,
    1 AS occurrences
FROM gpu.launched;
