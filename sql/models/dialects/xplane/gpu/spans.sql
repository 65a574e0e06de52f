-- One row per kernel or copy. They never nest.
--
-- reads: gpu.copies_in_programs, gpu.launch_events
INSERT INTO contract.spans BY NAME
SELECT
    span_of(event_id, 0) AS span_id,
    e.device_id AS lane_id,
    e.op_id,
    coalesce(adopted.launch_id, e.launch_id) AS launch_id,
    e.start_ps,
    e.start_ps + e.duration_ps AS end_ps,
    1 AS occurrences,
    e.line_id AS stream_id,
    e.origin_ps AS issued_ps
FROM gpu.launch_events AS e
LEFT JOIN gpu.copies_in_programs AS adopted USING (event_id);
