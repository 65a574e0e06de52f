-- One row per gap between a device's launches, unless the one that ends it had been asked for
-- already. Where it is not known which thread asked, the one that dispatches most stands in.
-- But for start_ps, times are on the host's clock, on which no launch starts before its call.
--
-- reads: contract.blind_spots, contract.lanes, contract.ops, contract.spans, steps.dispatches,
--   timing.devices, timing.lane_ops, timing.lane_totals, timing.launch_times
-- when: FROM timing.devices
CREATE TABLE idle.gaps AS
WITH stretches AS (
    SELECT device_id, launch_id, program, clock_offset_ps, start_ps, end_ps FROM timing.launch_times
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
        s.program,
        coalesce(s.clock_offset_ps, 0) AS clock_offset_ps,
        max(s.end_ps) OVER earlier AS since_ps,
        least(s.start_ps, t.first_ps + t.span_ps) AS until_ps
    FROM stretches AS s
    INNER JOIN timing.lane_totals AS t ON s.device_id = t.lane_id
    WINDOW
        earlier AS (
            PARTITION BY s.device_id ORDER BY s.start_ps, s.launch_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    QUALIFY since_ps >= t.first_ps AND since_ps < until_ps
),

threads AS MATERIALIZED (
    SELECT
        l.host_id,
        l.line_id,
        lane_id,
        row_number() OVER (
            PARTITION BY l.host_id
            ORDER BY
                sum(t.occurrences) FILTER (o.activity = 'dispatch') DESC NULLS LAST,
                sum(t.total_ps) DESC,
                lane_id ASC
        ) = 1 AS is_main
    FROM timing.lane_ops AS t
    INNER JOIN contract.lanes AS l USING (lane_id)
    INNER JOIN contract.ops AS o USING (op_id)
    WHERE l.side = 'host' AND o.activity IS NOT NULL
    GROUP BY l.host_id, l.line_id, lane_id
)

SELECT
    device_id,
    g.program,
    g.since_ps AS start_ps,
    greatest(g.clock_offset_ps, o.at_ps - g.until_ps) AS shift_ps,
    g.since_ps + shift_ps AS from_ps,
    g.until_ps + shift_ps AS to_ps,
    coalesce(o.at_ps, to_ps) AS asked_ps,
    coalesce(own.lane_id, main.lane_id) AS thread_id
FROM gaps AS g
INNER JOIN timing.devices AS d USING (device_id)
LEFT JOIN (FROM steps.dispatches WHERE NOT is_nominal) AS o USING (launch_id)
LEFT JOIN threads AS own ON o.line_id = own.line_id
LEFT JOIN threads AS main ON d.host_id = main.host_id AND main.is_main
WHERE asked_ps > from_ps;
