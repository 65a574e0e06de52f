-- One row per thunk that does not name its execution. It belongs to the latest execution of its
-- program. If that has ended, it belongs to one that the capture cut off, which gets a negative id.
--
-- reads: cpu.inferred_executions, raw.events, xplane.kind_ops, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'cpu' AND stats['device_ordinal'] IS NULL
CREATE TABLE cpu.inferred_thunks (event_id BIGINT, execution_id BIGINT);

INSERT INTO cpu.inferred_thunks BY NAME
WITH thunks AS (
    SELECT e.event_id, e.start_ps, k.host_id, hash(o.program, o.program_id) AS program_key
    FROM raw.events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    INNER JOIN xplane.kind_ops AS o USING (kind_id)
    WHERE k.platform = 'cpu' AND k.stats['device_ordinal'] IS NULL
)

SELECT
    t.event_id,
    if(t.start_ps <= x.end_ps, x.execution_id, -1 - coalesce(x.execution_id, 0)) AS execution_id
FROM thunks AS t
ASOF LEFT JOIN cpu.inferred_executions AS x
    ON t.host_id = x.host_id AND t.program_key = x.program_key AND t.start_ps >= x.start_ps;
