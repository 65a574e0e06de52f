-- One row per lane where ops run side by side, so that wall time must be shared among them.
--
-- reads: contract.lanes, contract.spans, nesting.overlapped, nesting.straddling_lanes,
--   timing.in_flight
CREATE TABLE timing.overlap_lanes AS
SELECT lane_id FROM contract.lanes WHERE is_concurrent
UNION
SELECT lane_id FROM nesting.overlapped WHERE NOT is_container
UNION
SELECT lane_id FROM contract.spans GROUP BY lane_id HAVING min(track_id) <> max(track_id)
UNION
SELECT lane_id FROM nesting.straddling_lanes
UNION
SELECT lane_id FROM timing.in_flight;
