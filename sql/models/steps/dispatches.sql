-- One row per origin of a launch, followed back from thread to thread to the moment at which the
-- program asked for it.
--
-- reads: contract.handovers, contract.lanes, contract.ops, contract.origins, steps.annotated,
--   timing.lane_ops
-- when: FROM contract.origins
CREATE TABLE steps.dispatches (launch_id BIGINT, is_nominal BOOLEAN, line_id INTEGER, at_ps BIGINT);

INSERT INTO steps.dispatches BY NAME
WITH RECURSIVE own_threads AS (
    SELECT line_id FROM steps.annotated
    UNION
    SELECT l.line_id
    FROM timing.lane_ops
    INNER JOIN contract.lanes AS l USING (lane_id)
    SEMI JOIN (FROM contract.ops WHERE activity = 'dispatch') USING (op_id)
),

hops AS MATERIALIZED (
    FROM contract.handovers ANTI JOIN own_threads USING (line_id)
),

moments AS (
    SELECT line_id, at_ps FROM contract.origins
    UNION
    SELECT from_line_id, from_ps FROM hops
),

-- What caused each moment: the request behind the innermost handover around it.
causes AS MATERIALIZED (
    SELECT
        m.line_id,
        m.at_ps,
        arg_max(h.from_line_id, h.start_ps) AS from_line_id,
        arg_max(h.from_ps, h.start_ps) AS from_ps
    FROM moments AS m
    INNER JOIN (SELECT DISTINCT line_id, channel FROM hops) AS t USING (line_id)
    ASOF INNER JOIN hops AS h
        ON m.line_id = h.line_id AND t.channel = h.channel AND m.at_ps >= h.start_ps
    WHERE m.at_ps <= h.end_ps
    GROUP BY m.line_id, m.at_ps
),

walk AS (
    SELECT launch_id, is_nominal, line_id, at_ps, 0 AS depth FROM contract.origins
    UNION ALL
    SELECT w.launch_id, w.is_nominal, c.from_line_id, c.from_ps, w.depth + 1
    FROM walk AS w
    INNER JOIN causes AS c USING (line_id, at_ps)
    WHERE w.depth < 12
)

SELECT launch_id, is_nominal, arg_max(line_id, depth) AS line_id, arg_max(at_ps, depth) AS at_ps
FROM walk
GROUP BY launch_id, is_nominal;
