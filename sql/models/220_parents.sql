-- One row per span with children, and the time that they take up: added up, or on the CPU,
-- where they run side by side, as a union (filled in by the sweep).
CREATE TABLE parents AS
SELECT
    s.span_id,
    s.lane_id,
    s.op_id,
    s.launch_id,
    s.start_ps,
    s.end_ps,
    least(c.children_ps, s.end_ps - s.start_ps)::BIGINT AS children_ps
FROM spans AS s
INNER JOIN (
    SELECT parent_id, sum(end_ps - start_ps) AS children_ps FROM children GROUP BY parent_id
) AS c ON s.span_id = c.parent_id;

-- One row per op, for joining to spans.
CREATE TABLE op_activities AS
SELECT op_id, min(activity) AS activity FROM kind_ops GROUP BY op_id;

-- An asynchronous collective is in flight from its start op to its done op.
CREATE TABLE flights AS
WITH pairs AS (
    SELECT DISTINCT done.op_id AS done_op_id, started.op_id AS start_op_id
    FROM kind_ops AS done
    INNER JOIN kind_ops AS started
        ON
            done.device_id = started.device_id AND done.started_by = started.hlo_op
            AND done.program_id IS NOT DISTINCT FROM started.program_id
    WHERE done.activity = 'communication'
),

dones AS (
    SELECT s.lane_id, p.start_op_id, s.start_ps, s.end_ps
    FROM spans AS s
    INNER JOIN pairs AS p ON s.op_id = p.done_op_id
),

starts AS (
    SELECT lane_id, op_id, start_ps FROM spans WHERE op_id IN (SELECT p.start_op_id FROM pairs AS p)
)

SELECT d.lane_id, s.start_ps, d.end_ps
FROM dones AS d
ASOF INNER JOIN starts AS s
    ON d.lane_id = s.lane_id AND d.start_op_id = s.op_id AND d.start_ps >= s.start_ps;

CREATE TABLE swept_lanes AS
SELECT lane_id FROM tangled_lanes
UNION
SELECT lane_id FROM flights;

-- Self and wall time start as a span's duration. These rows take off what is not its own.
CREATE TABLE deductions AS
SELECT
    p.lane_id,
    p.op_id,
    p.launch_id,
    if(d.platform = 'cpu', 0, p.children_ps) AS self_ps,
    if(p.lane_id IN (FROM swept_lanes), 0, p.children_ps) AS wall_ps
FROM parents AS p
LEFT JOIN devices AS d ON p.lane_id = d.device_id;

-- The time that each swept device spent on each activity, as unions of intervals.
CREATE TABLE swept_times (
    lane_id INTEGER,
    compute_ps BIGINT,
    exposed_communication_ps BIGINT,
    hidden_communication_ps BIGINT,
    copy_ps BIGINT
);
