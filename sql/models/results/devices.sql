-- One row per device that ran ops.
--
-- reads: _hosts, timing.devices, timing.lane_totals, timing.swept_times
INSERT INTO _devices BY NAME
SELECT
    d.run_id,
    d.device_id,
    h.name AS host,
    d.device,
    l.span_ps,
    l.wall_ps AS busy_ps,
    coalesce(s.compute_ps, l.compute_ps) AS compute_ps,
    coalesce(s.exposed_communication_ps, l.communication_ps) AS exposed_communication_ps,
    coalesce(s.hidden_communication_ps, 0) AS hidden_communication_ps,
    coalesce(s.copy_ps, l.copy_ps) AS copy_ps
FROM timing.lane_totals AS l
INNER JOIN timing.devices AS d ON l.lane_id = d.device_id
INNER JOIN _hosts AS h USING (host_id)
LEFT JOIN timing.swept_times AS s USING (lane_id)
WHERE l.wall_ps IS NOT NULL;
