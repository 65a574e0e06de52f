-- One row per gap between a device's programs, kernels and copies for which the host may be to
-- blame. If the thread that issued the next work is not known, the main thread is assumed. start_ps
-- is on the device's clock. The other times are on the host's, shifted so that no launch starts
-- before its call.
--
-- reads: contract.blind_spots, contract.spans, idle.threads, steps.dispatches, timing.devices,
--   timing.lane_totals, timing.launch_times
-- when: FROM timing.devices
CREATE TABLE idle.gaps AS
WITH launches AS MATERIALIZED (
    SELECT l.*, o.line_id, o.at_ps AS issued_ps, l.program IS NULL AND l.span_count > 1 AS is_burst
    FROM timing.launch_times AS l
    LEFT JOIN (FROM steps.dispatches WHERE NOT is_nominal) AS o USING (launch_id)
),

stretches AS (
    SELECT device_id, launch_id, start_ps, end_ps, issued_ps FROM launches WHERE NOT is_burst
    UNION ALL BY NAME
    SELECT
        s.lane_id AS device_id,
        launch_id,
        s.start_ps,
        s.end_ps,
        coalesce(s.issued_ps, l.issued_ps) AS issued_ps
    FROM contract.spans AS s
    INNER JOIN (FROM launches WHERE is_burst) AS l USING (launch_id)
    UNION ALL BY NAME
    SELECT lane_id AS device_id, start_ps, end_ps
    FROM contract.spans
    WHERE launch_id IS NULL AND lane_id IN (SELECT d.device_id FROM timing.devices AS d)
    UNION ALL BY NAME
    SELECT lane_id AS device_id, start_ps, end_ps FROM contract.blind_spots
),

gaps AS (
    SELECT
        s.device_id,
        s.launch_id,
        s.issued_ps,
        max(s.issued_ps) OVER earlier AS last_issued_ps,
        max(s.end_ps) OVER earlier AS since_ps,
        least(s.start_ps, t.first_ps + t.span_ps) AS until_ps
    FROM stretches AS s
    INNER JOIN timing.lane_totals AS t ON s.device_id = t.lane_id
    WINDOW
        earlier AS (
            PARTITION BY s.device_id ORDER BY s.start_ps, s.issued_ps, s.launch_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    QUALIFY since_ps >= t.first_ps AND since_ps < until_ps
),

shifted AS (
    SELECT
        g.*,
        l.program,
        l.line_id,
        greatest(coalesce(l.clock_offset_ps, 0), g.issued_ps - g.until_ps) AS shift_ps
    FROM gaps AS g
    LEFT JOIN launches AS l USING (launch_id)
)

SELECT
    device_id,
    g.program,
    g.since_ps AS start_ps,
    g.since_ps + g.shift_ps AS from_ps,
    g.until_ps + g.shift_ps AS to_ps,
    coalesce(g.issued_ps, to_ps) AS issued_ps,
    g.last_issued_ps,
    g.program IS NULL AND g.issued_ps IS NOT NULL AS is_eager,
    coalesce(own.thread_id, main.thread_id, -1) AS thread_id
FROM shifted AS g
INNER JOIN timing.devices AS d USING (device_id)
LEFT JOIN idle.threads AS own ON g.line_id = own.line_id
LEFT JOIN (FROM idle.threads WHERE is_main) AS main ON d.host_id = main.host_id
-- A call that began before a long gap may not have returned.
WHERE coalesce(g.issued_ps, to_ps) > from_ps OR NOT is_brief(to_ps - from_ps);
