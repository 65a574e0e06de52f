-- One row per host thread, with its lane.
--
-- reads: xplane.devices, xplane.lines
CREATE TABLE xplane.threads AS
SELECT
    (
        lanes_so_far() + (SELECT count(*) FROM xplane.devices)
        + row_number() OVER (ORDER BY line_id)
    )::INTEGER AS lane_id,
    run_id,
    host_id,
    line_id
FROM xplane.lines
WHERE platform = 'host';
