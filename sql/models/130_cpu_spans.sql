-- when: cpu

-- One row per XLA:CPU thunk. Its own event covers only the part that ran on the calling thread;
-- it lasts until its "end:" marker, which may come later and on another thread.
CREATE TABLE thunks AS
WITH ends AS (
    SELECT k.host_id, e.consumer_id AS producer_id, max(e.start_ps) AS end_ps
    FROM _events AS e
    INNER JOIN kinds AS k USING (kind_id)
    WHERE starts_with(k.name, 'end: ') AND e.consumer_id IS NOT NULL
    GROUP BY ALL
),

-- A marker is written after whatever waited for the thunk has run, which on a busy machine can be
-- long after the execution is over.
completions AS (
    SELECT d.device_id, e.execution_id, max(e.start_ps + e.duration_ps) AS end_ps
    FROM _events AS e
    INNER JOIN kinds AS k USING (kind_id)
    INNER JOIN devices AS d
        ON k.plane_id = d.plane_id AND d.device = 'CPU:' || k.stats['device_ordinal']
    WHERE k.name = 'ThunkExecutor::Execute (wait for completion)' AND e.execution_id IS NOT NULL
    GROUP BY ALL
),

thunk_kinds AS (
    SELECT o.kind_id, o.device_id, o.op_id, d.host_id, hash(o.program, o.program_id) AS program_key
    FROM kind_ops AS o
    INNER JOIN devices AS d USING (device_id)
    WHERE o.platform = 'cpu'
)

SELECT
    e.event_id,
    e.kind_id,
    k.device_id,
    k.op_id,
    e.execution_id,
    launch_key(k.device_id, k.program_key, e.execution_id) AS launch_id,
    e.start_ps,
    greatest(e.start_ps + e.duration_ps, if(c.end_ps < ends.end_ps, c.end_ps, ends.end_ps))
        AS end_ps
FROM events AS e
INNER JOIN thunk_kinds AS k USING (kind_id)
LEFT JOIN ends USING (host_id, producer_id)
LEFT JOIN completions AS c USING (device_id, execution_id);

-- Without HLO there is no call graph, so an execution's thunks nest by time instead.
INSERT INTO spans
SELECT
    2 * t.event_id::BIGINT AS span_id,
    t.device_id,
    t.op_id,
    t.launch_id,
    t.start_ps,
    t.end_ps,
    1 AS occurrences,
    if(k.has_hlo, NULL, t.launch_id) AS track_id,
    if(k.has_hlo, NULL, t.start_ps) AS order_ps,
    k.is_control_flow AS can_contain
FROM thunks AS t
INNER JOIN kind_ops AS k USING (kind_id);

-- A loop's body runs on other threads than the loop, so its parent comes from the call graph.
INSERT INTO children
WITH callers AS (
    SELECT t.*, hash(t.launch_id, k.hlo_op) AS call_key
    FROM thunks AS t
    INNER JOIN kind_ops AS k USING (kind_id)
    WHERE k.is_control_flow AND k.has_hlo
    QUALIFY row_number()
            OVER (PARTITION BY call_key, t.start_ps ORDER BY t.end_ps DESC, t.event_id ASC)
        = 1
),

called AS (
    SELECT t.start_ps, t.end_ps, hash(t.launch_id, k.caller) AS call_key
    FROM thunks AS t
    INNER JOIN kind_ops AS k USING (kind_id)
    WHERE k.caller IS NOT NULL
)

SELECT
    2 * parent.event_id::BIGINT,
    parent.device_id,
    child.start_ps,
    least(child.end_ps, parent.end_ps)
FROM called AS child
ASOF INNER JOIN callers AS parent
    ON child.call_key = parent.call_key AND child.start_ps >= parent.start_ps
WHERE child.start_ps <= parent.end_ps;

INSERT INTO launches (launch_id, device_id, program, program_id, execution_id)
SELECT t.launch_id, k.device_id, coalesce(k.program, 'unknown'), k.program_id, t.execution_id
FROM (
    SELECT launch_id, min(execution_id) AS execution_id, min(kind_id) AS kind_id
    FROM thunks
    GROUP BY launch_id
) AS t
INNER JOIN kind_ops AS k USING (kind_id);

INSERT INTO tangled_lanes SELECT device_id FROM devices WHERE platform = 'cpu';
