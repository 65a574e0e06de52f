-- One row per launch that was asked for inside an annotated step. An annotation times dispatch, not
-- work. So each launch is followed back from thread to thread, to the moment at which the program
-- asked for it.
--
-- reads: contract.handovers, contract.origins, contract.step_marks, steps.annotated,
--   timing.devices, timing.launch_times
-- when: FROM contract.step_marks
CREATE TABLE steps.launch_steps (launch_id BIGINT, device_id INTEGER, position BIGINT);

INSERT INTO steps.launch_steps BY NAME
WITH RECURSIVE hops AS MATERIALIZED (
    FROM contract.handovers
    WHERE line_id NOT IN (SELECT a.line_id FROM steps.annotated AS a)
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
    SELECT launch_id, line_id, at_ps, 0 AS depth FROM contract.origins
    UNION ALL
    SELECT w.launch_id, c.from_line_id, c.from_ps, w.depth + 1
    FROM walk AS w
    INNER JOIN causes AS c USING (line_id, at_ps)
    WHERE w.depth < 12
),

dispatched AS (
    SELECT launch_id, l.device_id, d.host_id, arg_max(w.at_ps, w.depth) AS at_ps
    FROM walk AS w
    INNER JOIN timing.launch_times AS l USING (launch_id)
    INNER JOIN timing.devices AS d USING (device_id)
    GROUP BY ALL
)

SELECT d.launch_id, d.device_id, a.position
FROM dispatched AS d
ASOF INNER JOIN steps.annotated AS a ON d.host_id = a.host_id AND d.at_ps >= a.start_ps
WHERE d.at_ps <= a.end_ps;
