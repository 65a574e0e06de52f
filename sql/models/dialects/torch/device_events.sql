-- One row per kernel and copy on a GPU, and per operator and collective on a CPU, with when the
-- host issued it. Events with the same use_id belong to the same op. An event with no launch call
-- `is_earlier` than the capture if its correlation id or start precedes all that have a call.
--
-- reads: torch.call_contexts, torch.compile_ranges, torch.devices, torch.events, torch.launch_calls
CREATE TABLE torch.device_events AS
-- While it compiles, PyTorch runs operators on tensors that hold no data.
WITH traced AS (
    SELECT e.event_id
    FROM torch.events AS e
    ASOF INNER JOIN torch.compile_ranges AS c ON e.host_id = c.host_id AND e.start_ps >= c.start_ps
    WHERE e.role = 'operator' AND e.line_id = c.line_id AND e.end_ps <= c.end_ps
),

launched AS (
    SELECT
        e.*,
        d.device_id,
        d.platform = 'cpu' AS is_on_cpu,
        if(is_on_cpu, e.event_id, c.event_id) AS call_id,
        if(is_on_cpu, e.kind_id, c.kind_id) AS call_kind,
        if(is_on_cpu, e.line_id, c.line_id) AS from_line_id,
        if(is_on_cpu, e.start_ps, c.start_ps) AS from_ps
    FROM torch.events AS e
    INNER JOIN torch.devices AS d ON e.plane_id = d.plane_id
    LEFT JOIN torch.launch_calls AS c
        ON e.host_id = c.host_id AND e.correlation_id = c.correlation_id
    WHERE e.role IN ('kernel', 'copy', 'operator', 'collective') AND e.event_id NOT IN (FROM traced)
),

firsts AS (
    SELECT device_id, min(start_ps) AS start_ps, min(correlation_id) AS correlation_id
    FROM launched
    WHERE from_ps IS NOT NULL
    GROUP BY device_id
)

SELECT
    a.* EXCLUDE (plane_id, correlation_id),
    p.* EXCLUDE (event_id, follows),
    a.from_ps IS NULL AND coalesce(
        a.start_ps < f.start_ps OR a.correlation_id BETWEEN 1 AND f.correlation_id, FALSE
    ) AS is_earlier,
    hash(concat_ws(
        ' ', a.kind_id, a.call_kind, 'o', p.operator_kind, 'c', p.collective_kind, 's',
        p.source_kind, p.scope_id, p.phase, p.is_in_model, is_earlier
    )) AS use_id
FROM launched AS a
LEFT JOIN firsts AS f USING (device_id)
LEFT JOIN torch.call_contexts AS p ON a.call_id = p.event_id;
