-- One row per host thread, with its lane.
--
-- reads: _lines, _planes, torch.devices
CREATE TABLE torch.threads AS
SELECT
    (
        lanes_so_far() + (SELECT count(*) FROM torch.devices)
        + row_number() OVER (ORDER BY l.line_id)
    )::INTEGER AS lane_id,
    p.run_id,
    p.host_id,
    l.line_id
FROM _lines AS l
INNER JOIN _planes AS p USING (plane_id)
WHERE p.stats['profiler'] IS NOT NULL AND p.name = '/host:CPU';
