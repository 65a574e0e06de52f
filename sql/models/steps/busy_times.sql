-- One row per run whose devices ran ops.
--
-- reads: timing.devices, timing.lane_totals
CREATE TABLE steps.busy_times AS
SELECT d.run_id, sum(l.wall_ps) AS busy_ps
FROM timing.lane_totals AS l
INNER JOIN timing.devices AS d ON l.lane_id = d.device_id
WHERE l.wall_ps IS NOT NULL
GROUP BY d.run_id;
