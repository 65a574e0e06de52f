-- One row per device event and occurrence of a host op. An operator's call is one occurrence,
-- however many kernels it launches, and counts for the class that has most of their time. Kernels
-- never nest, while operators nest on their thread.
--
-- reads: torch.bursts, torch.device_events, torch.host_events, torch.kernel_uses, torch.threads
INSERT INTO contract.spans BY NAME
SELECT
    span_of(event_id, 1) AS span_id,
    e.device_id AS lane_id,
    u.op_id,
    b.launch_id,
    e.start_ps,
    e.end_ps,
    (
        row_number() OVER (
            PARTITION BY u.call_id, coalesce(e.operator_id, event_id)
            ORDER BY u.class_ps DESC, e.start_ps ASC, event_id ASC
        ) = 1
    )::INTEGER AS occurrences,
    if(e.is_on_cpu, -1 - e.line_id, NULL) AS track_id,
    if(e.is_on_cpu, e.start_ps, NULL) AS order_ps,
    if(e.is_on_cpu, TRUE, NULL) AS can_contain,
    e.line_id AS stream_id,
    e.from_ps AS issued_ps
FROM torch.device_events AS e
INNER JOIN torch.kernel_uses AS u USING (use_id)
INNER JOIN torch.bursts AS b USING (event_id)
UNION ALL
SELECT
    span_of(event_id, 0), t.lane_id, op_id, NULL, start_ps, end_ps, 1, line_id, start_ps, TRUE,
    NULL, NULL
FROM torch.host_events
INNER JOIN torch.threads AS t USING (line_id);
