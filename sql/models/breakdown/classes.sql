-- One row per step and op class. Communication has two rows: overlapped with compute, and exposed.
--
-- reads: breakdown.concurrency, breakdown.ops, contract.ops, steps.intervals
CREATE TABLE breakdown.classes AS
WITH classes AS MATERIALIZED (
    SELECT b.step_id, coalesce(o.op_class, 'unclassified') AS part, sum(b.wall_ps) AS time_ps
    FROM breakdown.ops AS b
    INNER JOIN contract.ops AS o USING (op_id)
    GROUP BY ALL
),

communication AS (
    SELECT
        step_id,
        c.time_ps AS all_ps,
        least(
            coalesce(z.hidden_ps + round(z.hidden * time_in(s.until_ps, z.start_ps, z.end_ps)), 0)
            - coalesce(
                a.hidden_ps + round(a.hidden * time_in(s.start_ps, a.start_ps, a.end_ps)), 0
            ),
            c.time_ps
        )::BIGINT AS overlapped_ps
    FROM (FROM classes WHERE part = 'communication') AS c
    INNER JOIN steps.intervals AS s USING (step_id)
    ASOF LEFT JOIN breakdown.concurrency AS a
        ON s.device_id = a.device_id AND s.start_ps >= a.start_ps
    ASOF LEFT JOIN breakdown.concurrency AS z
        ON s.device_id = z.device_id AND s.until_ps >= z.start_ps
)

FROM classes WHERE part <> 'communication'
UNION ALL
SELECT
    step_id,
    unnest(['overlapped communication', 'exposed communication']),
    unnest([overlapped_ps, all_ps - overlapped_ps])
FROM communication;
