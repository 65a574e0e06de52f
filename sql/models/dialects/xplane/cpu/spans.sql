-- One row per thunk. Without HLO there is no call graph, so an execution's thunks nest by time
-- instead.
--
-- reads: cpu.thunks, xplane.kind_ops
INSERT INTO contract.spans BY NAME
SELECT
    span_of(t.event_id, 0) AS span_id,
    t.device_id AS lane_id,
    t.op_id,
    t.launch_id,
    t.start_ps,
    t.end_ps,
    1 AS occurrences,
    if(k.has_hlo, NULL, t.launch_id) AS track_id,
    if(k.has_hlo, NULL, t.start_ps) AS order_ps,
    k.is_control_flow AS can_contain
FROM cpu.thunks AS t
INNER JOIN xplane.kind_ops AS k USING (kind_id);
