-- One row per collective, late device and reason, over the steady steps or, without any, the whole
-- capture. The reason is the cause of idle time that the late device had more of than the others
-- since its last collective, if that explains half of their wait. If all its extra idle time
-- explains less than half, the reason is 'compute'.
--
-- reads: breakdown.steps, contract.ops, idle.gap_causes, timing.rounds
-- when: FROM contract.ops WHERE activity = 'communication'
CREATE TABLE breakdown.waits (
    run_id VARCHAR,
    op_id INTEGER,
    late_id INTEGER,
    cause VARCHAR,
    name VARCHAR,
    rounds BIGINT,
    wait_ps DOUBLE,  -- added over the devices
    took_ps DOUBLE
);

INSERT INTO breakdown.waits BY NAME
WITH before AS (
    SELECT
        r.round_id,
        p.cause,
        if(p.cause = 'dispatch', NULL, p.name) AS name,
        sum(if(r.lane_id = r.late_id, p.idle_ps, -p.idle_ps / (r.devices - 1))) AS excess_ps
    FROM idle.gap_causes AS p
    ASOF INNER JOIN timing.rounds AS r ON p.device_id = r.lane_id AND p.start_ps < r.start_ps
    GROUP BY ALL
),

idled AS (
    SELECT
        round_id,
        sum(excess_ps) AS all_ps,
        max({ 'excess_ps': excess_ps, 'cause': cause, 'name': name }) AS most
    FROM before
    GROUP BY round_id
),

reasons AS (
    SELECT
        round_id,
        2 * i.most.excess_ps >= r.wait_ps AS is_named,
        CASE
            WHEN is_named THEN i.most.cause
            WHEN 2 * coalesce(i.all_ps, 0) < r.wait_ps AND r.began_together THEN 'compute'
        END AS cause,
        if(is_named, i.most.name, NULL) AS name
    FROM (
        SELECT
            round_id,
            sum(wait_ps) / (count(*) - 1) AS wait_ps,
            bool_and(one_way IS NULL AND number > 1) AS began_together
        FROM timing.rounds
        WHERE late_id IS NOT NULL
        GROUP BY round_id
    ) AS r
    LEFT JOIN idled AS i USING (round_id)
)

SELECT
    r.run_id,
    r.op_id,
    r.late_id,
    w.cause,
    w.name,
    count(*) FILTER (r.lane_id = r.late_id) AS rounds,
    sum(r.wait_ps) AS wait_ps,
    sum(r.took_ps) AS took_ps
FROM timing.rounds AS r
ASOF LEFT JOIN breakdown.steps AS s ON r.lane_id = s.device_id AND r.start_ps >= s.start_ps
LEFT JOIN reasons AS w USING (round_id)
WHERE
    s.status = 'steady' AND r.start_ps < s.start_ps + s.duration_ps
    OR r.run_id NOT IN (SELECT b.run_id FROM breakdown.steps AS b)
GROUP BY ALL;
