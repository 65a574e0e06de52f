-- One row per device event, with its launch. Eager PyTorch has no programs, so a launch is a burst:
-- the work that one thread issues to one device within a step, with no pause of a millisecond. Idle
-- time inside a burst is the cost of dispatch. Between bursts it is blamed on what the host did.
--
-- reads: torch.device_events, torch.events
CREATE TABLE torch.bursts AS
WITH edges AS (
    SELECT host_id, unnest([start_ps, end_ps]) AS edge_ps FROM torch.events WHERE role = 'step'
),

paused AS (
    SELECT
        e.event_id,
        e.device_id,
        e.from_line_id,
        e.from_ps,
        e.is_earlier,
        coalesce(
            e.from_ps - max(if(e.is_on_cpu, e.end_ps, e.from_ps)) OVER earlier > 1e9
            OR s.edge_ps > max(e.from_ps) OVER earlier,
            max(e.from_ps) OVER earlier IS NULL
        ) AS begins
    FROM torch.device_events AS e
    ASOF LEFT JOIN edges AS s ON e.host_id = s.host_id AND e.from_ps >= s.edge_ps
    WINDOW earlier AS (
        PARTITION BY e.device_id, e.from_line_id ORDER BY e.from_ps, e.event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)

SELECT
    event_id,
    device_id,
    begins,
    from_line_id,
    from_ps,
    is_earlier,
    launch_key(
        device_id,
        from_line_id,
        sum(begins::INTEGER) OVER (
            PARTITION BY device_id, from_line_id ORDER BY from_ps, event_id ROWS UNBOUNDED PRECEDING
        )
    ) AS launch_id
FROM paused;
