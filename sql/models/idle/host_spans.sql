-- One row per thing that a thread did, if a device waited for that thread. They lie in four layers.
-- Of ranges and of calls the innermost counts, and of operators and of interruptions the outermost.
-- The whole of a call that compiles is an interruption, as it traces and lowers too.
--
-- reads: contract.interruptions, contract.ops, contract.spans, idle.gaps, idle.threads
CREATE TABLE idle.host_spans AS
WITH threads AS MATERIALIZED (
    FROM idle.threads SEMI JOIN idle.gaps USING (thread_id)
),

-- With a pause's length to spare, which is enough to tell how long the stretches at its ends are.
waited AS (
    SELECT
        thread_id,
        least(from_ps, asked_ps) - pause_ps() AS since_ps,
        max(greatest(to_ps, asked_ps)) OVER (PARTITION BY thread_id ORDER BY since_ps) + pause_ps()
            AS until_ps
    FROM idle.gaps
),

spans AS (
    SELECT
        t.thread_id,
        s.span_id,
        s.start_ps,
        s.end_ps,
        if(o.activity IN ('operator', 'function'), o.op_type, o.op_name) AS name,
        o.activity,
        min(if(o.activity = 'compile', s.start_ps, NULL)) OVER (
            PARTITION BY lane_id ORDER BY s.start_ps DESC
        ) AS next_compile_ps
    FROM contract.spans AS s
    INNER JOIN threads AS t USING (lane_id)
    INNER JOIN contract.ops AS o USING (op_id)
    ASOF LEFT JOIN waited AS w ON t.thread_id = w.thread_id AND s.end_ps >= w.since_ps
    -- Launches are many, and most are made while the device has work.
    WHERE
        o.activity IS NOT NULL AND s.end_ps > s.start_ps
        AND (o.activity <> 'dispatch' OR s.start_ps <= w.until_ps)
),

layered AS (
    SELECT
        * EXCLUDE (activity, next_compile_ps),
        CASE
            WHEN activity = 'dispatch' AND next_compile_ps < end_ps THEN 'compile'
            WHEN activity = 'function' THEN 'operator'
            WHEN activity = 'framework annotation' THEN 'annotation'
            ELSE activity
        END AS cause,
        CASE
            WHEN cause = 'compile' THEN 'interruption'
            WHEN cause = 'annotation' OR activity = 'function' THEN 'range'
            WHEN cause = 'operator' THEN 'operator'
            ELSE 'call'
        END::ENUM('range', 'operator', 'call', 'interruption') AS layer,
        cause = 'compile' AS compiles_program
    FROM spans
    UNION ALL BY NAME
    SELECT
        t.thread_id,
        -row_number() OVER (ORDER BY t.thread_id, i.start_ps, i.end_ps, i.name) AS span_id,
        i.* EXCLUDE (host_id),
        'interruption'::ENUM('range', 'operator', 'call', 'interruption') AS layer
    FROM contract.interruptions AS i
    INNER JOIN (SELECT DISTINCT host_id, thread_id FROM threads) AS t USING (host_id)
    WHERE i.end_ps > i.start_ps
)

FROM layered
QUALIFY layer IN ('range', 'call') OR coalesce(
        end_ps > max(end_ps) OVER (
            PARTITION BY thread_id, layer ORDER BY start_ps ASC, end_ps DESC, span_id ASC
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ),
        TRUE
    );
