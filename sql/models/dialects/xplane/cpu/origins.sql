-- One row per execution, with the call that dispatched it. With several devices the call carries
-- the run_id. With one it does not: an execution either runs inside the call, or waits in a queue
-- that is served in order of dispatch.
--
-- reads: _events, cpu.executions, cpu.inferred_executions, raw.events, xplane.devices,
--   xplane.kinds, xplane.lines
INSERT INTO contract.origins BY NAME
WITH calls AS (
    SELECT
        k.host_id,
        e.event_id,
        e.line_id,
        e.execution_id,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps
    FROM raw.events AS e
    INNER JOIN (
        SELECT kind_id, host_id, contains(name, '::ExecuteHelper') AS is_per_device
        FROM xplane.kinds
        WHERE regexp_matches(name, '^\w+Executable::Execute')
    ) AS k USING (kind_id)
    WHERE e.execution_id IS NOT NULL OR k.is_per_device
),

numbered AS (
    SELECT
        host_id, execution_id, arg_min(line_id, start_ps) AS line_id, min(start_ps) AS start_ps
    FROM calls
    WHERE execution_id IS NOT NULL
    GROUP BY ALL
),

-- Calls on the runtime's own threads (tf_...) only continue calls that have a run_id.
plain_calls AS (
    SELECT c.*
    FROM calls AS c
    INNER JOIN xplane.lines AS l USING (line_id)
    WHERE c.execution_id IS NULL AND NOT starts_with(l.name, 'tf_')
),

-- Also executions without thunks, which take their place in the queue like any other.
begun AS (
    SELECT
        k.host_id,
        e.execution_id,
        arg_min(e.line_id, e.start_ps) AS line_id,
        min(e.start_ps) AS start_ps
    FROM _events AS e
    INNER JOIN (
        SELECT kind_id, host_id FROM xplane.kinds
        WHERE platform = 'cpu' OR starts_with(name, 'ThunkExecutor')
    ) AS k USING (kind_id)
    ANTI JOIN numbered AS n ON n.host_id = k.host_id AND n.execution_id = e.execution_id
    WHERE e.execution_id IS NOT NULL
    GROUP BY ALL
    UNION ALL
    SELECT host_id, execution_id, line_id, start_ps FROM cpu.inferred_executions
),

inline AS (
    SELECT x.host_id, x.execution_id, c.event_id, c.line_id, c.start_ps
    FROM begun AS x
    ASOF INNER JOIN plain_calls AS c ON x.line_id = c.line_id AND x.start_ps >= c.start_ps
    WHERE x.start_ps <= c.end_ps
),

queued_calls AS (
    SELECT *, row_number() OVER (PARTITION BY host_id ORDER BY start_ps, event_id) AS place
    FROM plain_calls
    ANTI JOIN inline USING (event_id)
),

queued AS (
    SELECT *, row_number() OVER (PARTITION BY host_id ORDER BY start_ps, execution_id) AS place
    FROM begun
    ANTI JOIN inline USING (host_id, execution_id)
),

-- Executions dispatched before the capture began have no call. There are as many of them as
-- it takes for no execution to start before its call.
backlog AS (
    SELECT x.host_id, greatest(max(x.place - coalesce(c.place, 0)), 0) AS earlier
    FROM queued AS x
    ASOF LEFT JOIN queued_calls AS c ON x.host_id = c.host_id AND x.start_ps >= c.start_ps
    GROUP BY x.host_id
),

found AS (
    FROM numbered
    UNION ALL
    SELECT host_id, execution_id, line_id, start_ps FROM inline
    UNION ALL
    SELECT x.host_id, x.execution_id, c.line_id, c.start_ps
    FROM queued AS x
    INNER JOIN backlog AS b USING (host_id)
    INNER JOIN queued_calls AS c ON c.host_id = x.host_id AND c.place = x.place - b.earlier
)

SELECT x.launch_id, f.line_id, f.start_ps AS at_ps
FROM found AS f
INNER JOIN xplane.devices USING (host_id)
INNER JOIN cpu.executions AS x USING (device_id, execution_id);
