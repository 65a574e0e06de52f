-- One row per device that ran ops.
--
-- reads: _hosts, contract.launches, timing.activity_times, timing.devices, timing.lane_totals,
--   timing.lateness, timing.lost_times
INSERT INTO _devices BY NAME
SELECT
    d.run_id,
    d.device_id,
    h.name AS host,
    d.device,
    coalesce(h.rank, d.rank) AS rank,
    if(lost.lane_id IS NULL, l.span_ps, l.span_ps - lost.lost_ps) AS span_ps,
    lost.lost_ps,
    late.late_ps,
    late.behind_hosts_ps,
    l.wall_ps AS busy_ps,
    coalesce(s.compute_ps, l.compute_ps) AS compute_ps,
    coalesce(s.exposed_communication_ps, l.communication_ps) AS exposed_communication_ps,
    coalesce(s.hidden_communication_ps, 0) AS hidden_communication_ps,
    coalesce(s.copy_ps, l.copy_ps) AS copy_ps,
    coalesce(clock.offset_ps, 0) AS clock_offset_ps
FROM timing.lane_totals AS l
INNER JOIN timing.devices AS d ON l.lane_id = d.device_id
INNER JOIN _hosts AS h USING (host_id)
LEFT JOIN timing.activity_times AS s USING (lane_id)
LEFT JOIN timing.lost_times AS lost USING (lane_id)
LEFT JOIN timing.lateness AS late USING (lane_id)
LEFT JOIN (
    SELECT device_id AS lane_id, quantile_disc(clock_offset_ps, 0.5) AS offset_ps
    FROM contract.launches
    WHERE clock_offset_ps <> 0
    GROUP BY device_id
) AS clock USING (lane_id)
WHERE l.wall_ps IS NOT NULL;
