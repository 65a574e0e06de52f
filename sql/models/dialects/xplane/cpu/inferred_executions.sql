-- One row per execution in a capture of JAX before 0.7.2, which numbers neither executions nor
-- devices. The thread that begins an execution runs its first thunks, then waits for the rest.
--
-- reads: raw.events, xplane.kind_ops, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'cpu' AND stats['device_ordinal'] IS NULL
CREATE TABLE cpu.inferred_executions (
    host_id INTEGER,
    execution_id BIGINT,
    program_key UBIGINT,  -- NULL for an execution without thunks
    line_id INTEGER,
    start_ps BIGINT,
    end_ps BIGINT
);

INSERT INTO cpu.inferred_executions BY NAME
WITH parts AS (
    SELECT
        k.host_id,
        e.line_id,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps,
        k.name = 'ThunkExecutor::Execute (wait for completion)' AS is_wait,
        if(k.platform = 'cpu', hash(o.program, o.program_id), NULL) AS program_key,
        count(*) FILTER (is_wait) OVER (
            PARTITION BY e.line_id ORDER BY e.start_ps DESC, is_wait DESC ROWS UNBOUNDED PRECEDING
        ) AS waits_ahead
    FROM raw.events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    LEFT JOIN (FROM xplane.kind_ops WHERE platform = 'cpu') AS o USING (kind_id)
    WHERE
        (k.platform = 'cpu' OR starts_with(k.name, 'ThunkExecutor::Execute'))
        AND k.host_id IN (
            SELECT t.host_id FROM xplane.kinds AS t
            WHERE t.platform = 'cpu' AND t.stats['device_ordinal'] IS NULL
        )
)

SELECT
    host_id,
    row_number() OVER (PARTITION BY host_id ORDER BY min(p.start_ps), line_id) AS execution_id,
    arg_min(p.program_key, p.start_ps) AS program_key,
    line_id,
    min(p.start_ps) AS start_ps,
    max(p.end_ps) AS end_ps
FROM parts AS p
WHERE waits_ahead > 0
GROUP BY host_id, line_id, waits_ahead;
