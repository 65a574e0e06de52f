-- One row per thunk in a loop, call or branch. It runs on other threads than its caller, so its
-- parent comes from the call graph.
--
-- reads: cpu.thunks, xplane.kind_ops
INSERT INTO contract.children BY NAME
WITH callers AS (
    SELECT t.*, hash(t.launch_id, k.hlo_op) AS call_key
    FROM cpu.thunks AS t
    INNER JOIN xplane.kind_ops AS k USING (kind_id)
    WHERE k.is_control_flow AND k.has_hlo
    QUALIFY row_number()
            OVER (PARTITION BY call_key, t.start_ps ORDER BY t.end_ps DESC, t.event_id ASC)
        = 1
),

called AS (
    SELECT t.start_ps, t.end_ps, hash(t.launch_id, k.caller) AS call_key
    FROM cpu.thunks AS t
    INNER JOIN xplane.kind_ops AS k USING (kind_id)
    WHERE k.caller IS NOT NULL
)

SELECT
    span_of(parent.event_id, 0) AS parent_id,
    parent.device_id AS lane_id,
    child.start_ps,
    least(child.end_ps, parent.end_ps) AS end_ps
FROM called AS child
ASOF INNER JOIN callers AS parent
    ON child.call_key = parent.call_key AND child.start_ps >= parent.start_ps
WHERE child.start_ps <= parent.end_ps;
