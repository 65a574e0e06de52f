-- One row per XLA:CPU thunk. Its own event covers only the part that ran on the calling thread; it
-- lasts until its "end:" marker, which may come later and on another thread.
--
-- reads: _events, cpu.inferred_executions, cpu.inferred_thunks, raw.events, xplane.devices,
--   xplane.kind_ops, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'cpu'
CREATE TABLE cpu.marked_thunks AS
WITH ends AS (
    SELECT
        k.plane_id,
        e.consumer_id AS producer_id,
        max(e.start_ps) AS end_ps,
        min(e.line_id) AS line_id
    FROM _events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    WHERE starts_with(k.name, 'end: ') AND e.consumer_id IS NOT NULL
    GROUP BY ALL
),

-- A marker is written after whatever waited for the thunk has run, which on a busy machine can be
-- long after the execution is over.
completions AS (
    SELECT d.device_id, e.execution_id, max(e.start_ps + e.duration_ps) AS end_ps
    FROM _events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    INNER JOIN xplane.devices AS d
        ON
            k.plane_id = d.plane_id
            AND split_part(d.device, ' ', 1) = 'CPU:' || k.stats['device_ordinal']
    WHERE k.name = 'ThunkExecutor::Execute (wait for completion)' AND e.execution_id IS NOT NULL
    GROUP BY ALL
    UNION ALL
    SELECT d.device_id, x.execution_id, x.end_ps
    FROM cpu.inferred_executions AS x
    INNER JOIN xplane.devices AS d USING (host_id)
),

numbered AS (
    SELECT e.* REPLACE (coalesce(i.execution_id, e.execution_id) AS execution_id)
    FROM raw.events AS e
    LEFT JOIN cpu.inferred_thunks AS i USING (event_id)
),

thunk_kinds AS (
    SELECT o.kind_id, o.device_id, o.op_id, d.plane_id, hash(o.program, o.program_id) AS program_key
    FROM xplane.kind_ops AS o
    INNER JOIN xplane.devices AS d USING (device_id)
    WHERE o.platform = 'cpu'
)

SELECT
    e.event_id,
    e.kind_id,
    k.device_id,
    k.op_id,
    e.execution_id,
    launch_key(k.device_id, k.program_key, e.execution_id) AS launch_id,
    e.line_id,
    e.start_ps,
    e.start_ps + e.duration_ps AS returned_ps,
    greatest(returned_ps, if(c.end_ps < ends.end_ps, c.end_ps, ends.end_ps)) AS end_ps,
    if(ends.end_ps > returned_ps, ends.end_ps, NULL) AS marker_ps,
    if(ends.end_ps > returned_ps, ends.line_id, NULL) AS marker_line_id
FROM numbered AS e
INNER JOIN thunk_kinds AS k USING (kind_id)
LEFT JOIN ends USING (plane_id, producer_id)
LEFT JOIN completions AS c USING (device_id, execution_id);
