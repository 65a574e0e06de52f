-- One row per overhead that CUPTI reports, and per call of the profiler's own Python. A full queue
-- of commands is no overhead, as the device is busy then.
--
-- reads: torch.events, torch.kinds
INSERT INTO contract.interruptions BY NAME
SELECT e.host_id, e.start_ps, e.end_ps, k.cause, k.name
FROM torch.events AS e
INNER JOIN (
    SELECT
        kind_id,
        if(role = 'python', regexp_replace(name, '.*: ', 'profiler.'), name) AS name,
        CASE
            WHEN role = 'python'
                THEN if(regexp_matches(name, 'torch.profiler.profiler\.py'), 'profiler', NULL)
            WHEN regexp_matches(name, 'Loading$|Compiler$') THEN 'compile'
            WHEN regexp_matches(name, 'Buffer (Flush|Request)|Instrumentation|Resource')
                THEN 'profiler'
        END AS cause
    FROM torch.kinds
    WHERE role IN ('python', 'overhead')
) AS k USING (kind_id)
WHERE k.cause IS NOT NULL;
