-- One row per lane and op.
CREATE TABLE lane_ops AS
WITH timed AS (
    SELECT
        lane_id,
        op_id,
        sum(occurrences)::BIGINT AS occurrences,
        count(*) AS span_count,
        sum(end_ps - start_ps)::BIGINT AS total_ps,
        sum(((end_ps - start_ps)::DOUBLE) * (end_ps - start_ps)) AS squares,
        min((end_ps - start_ps) // occurrences) AS min_ps,
        max((end_ps - start_ps) // occurrences) AS max_ps,
        min(start_ps) AS start_ps,
        max(end_ps) AS end_ps
    FROM spans
    GROUP BY ALL
),

deducted AS (
    SELECT lane_id, op_id, sum(self_ps) AS self_ps, sum(wall_ps) AS wall_ps
    FROM deductions
    GROUP BY ALL
)

SELECT
    t.*,
    (t.total_ps - coalesce(d.self_ps, 0))::BIGINT AS self_ps,
    (t.total_ps - coalesce(d.wall_ps, 0))::BIGINT AS wall_ps
FROM timed AS t
LEFT JOIN deducted AS d USING (lane_id, op_id);

-- One row per lane that ran ops.
CREATE TABLE lanes AS
WITH totals AS (
    SELECT
        o.lane_id,
        min(o.start_ps) AS start_ps,
        max(o.end_ps) AS end_ps,
        sum(o.self_ps) AS self_ps,
        sum(o.wall_ps) AS wall_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'compute'), 0) AS compute_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'communication'), 0) AS communication_ps,
        coalesce(sum(o.wall_ps) FILTER (a.activity = 'copy'), 0) AS copy_ps
    FROM lane_ops AS o
    INNER JOIN op_activities AS a USING (op_id)
    GROUP BY o.lane_id
)

SELECT
    lane_id,
    t.* EXCLUDE (lane_id, start_ps, end_ps),
    least(t.start_ps, l.start_ps) AS first_ps,
    greatest(t.end_ps, l.end_ps) - first_ps AS span_ps
FROM totals AS t
FULL JOIN span_limits AS l USING (lane_id);

INSERT INTO _devices BY NAME
SELECT
    d.run_id,
    d.device_id,
    h.name AS host,
    d.device,
    l.span_ps,
    l.wall_ps AS busy_ps,
    coalesce(s.compute_ps, l.compute_ps) AS compute_ps,
    coalesce(s.exposed_communication_ps, l.communication_ps) AS exposed_communication_ps,
    coalesce(s.hidden_communication_ps, 0) AS hidden_communication_ps,
    coalesce(s.copy_ps, l.copy_ps) AS copy_ps
FROM lanes AS l
INNER JOIN devices AS d ON l.lane_id = d.device_id
INNER JOIN _hosts AS h USING (host_id)
LEFT JOIN swept_times AS s USING (lane_id)
WHERE l.wall_ps IS NOT NULL;

-- The wall time of device work, in rows that add up by launch, by op or by both.
CREATE VIEW wall_times AS
SELECT launch_id, op_id, end_ps - start_ps AS wall_ps, start_ps, end_ps
FROM spans
WHERE lane_id > 0
UNION ALL
SELECT launch_id, op_id, -wall_ps, NULL, NULL
FROM deductions
WHERE lane_id > 0;

-- One row per launch that ran ops.
CREATE TABLE launch_times AS
SELECT d.run_id, l.*, t.* EXCLUDE (launch_id)
FROM launches AS l
INNER JOIN devices AS d USING (device_id)
INNER JOIN (
    SELECT
        launch_id,
        sum(wall_ps)::BIGINT AS wall_ps,
        min(start_ps) AS start_ps,
        max(end_ps) AS end_ps,
        count(start_ps) AS span_count
    FROM wall_times
    GROUP BY launch_id
) AS t USING (launch_id);
