-- One row per op, with its means over the steady steps. Time counts in the step in which it ran. A
-- call counts in the step that issued it, so counts do not depend on the timing of streams.
--
-- reads: breakdown.launches, breakdown.ops, breakdown.steps, contract.spans, steps.calls,
--   steps.intervals
CREATE TABLE breakdown.op_means (
    op_id INTEGER, wall_ps DOUBLE, self_ps DOUBLE, total_ps DOUBLE, occurrences DOUBLE
);

INSERT INTO breakdown.op_means BY NAME
WITH called AS (
    SELECT l.step_id, s.op_id, s.occurrences, s.end_ps - s.start_ps AS total_ps
    FROM contract.spans AS s
    INNER JOIN breakdown.launches AS l USING (launch_id)
    WHERE l.is_program
    UNION ALL
    SELECT s.step_id, c.op_id, c.occurrences, c.end_ps - c.start_ps
    FROM (FROM steps.calls WHERE issued_ps IS NOT NULL) AS c
    ASOF INNER JOIN steps.intervals AS s ON c.device_id = s.device_id AND c.issued_ps >= s.host_ps
    WHERE NOT s.is_last OR c.issued_ps < s.host_limit_ps OR s.host_limit_ps IS NULL
    UNION ALL
    SELECT s.step_id, c.op_id, c.occurrences, c.end_ps - c.start_ps
    FROM (FROM steps.calls WHERE issued_ps IS NULL) AS c
    ASOF INNER JOIN steps.intervals AS s ON c.device_id = s.device_id AND c.start_ps >= s.start_ps
    WHERE c.start_ps < s.until_ps
)

SELECT
    p.op_id,
    coalesce(sum(p.wall_ps), 0) / s.steps AS wall_ps,
    coalesce(sum(p.self_ps), 0) / s.steps AS self_ps,
    coalesce(sum(p.total_ps), 0) / s.steps AS total_ps,
    count(*) FILTER (p.occurrences > 0) / s.steps AS occurrences
FROM (
    FROM breakdown.ops
    UNION ALL BY NAME
    FROM called
) AS p
INNER JOIN (SELECT step_id, steps FROM breakdown.steps WHERE status = 'steady') AS s USING (step_id)
GROUP BY p.op_id, s.steps;
