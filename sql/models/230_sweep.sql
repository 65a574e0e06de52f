-- when: sweep

-- The stretches in which a parent runs and none of its children does.
CREATE TABLE gaps AS
WITH marks AS (
    SELECT parent_id, start_ps, end_ps FROM children WHERE lane_id IN (FROM swept_lanes)
    UNION ALL
    SELECT span_id, end_ps, end_ps FROM parents WHERE lane_id IN (FROM swept_lanes)
),

reached AS (
    SELECT
        parent_id,
        start_ps,
        max(end_ps) OVER (
            PARTITION BY parent_id ORDER BY start_ps, end_ps
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_until_ps
    FROM marks
)

SELECT
    p.lane_id,
    p.op_id,
    p.launch_id,
    coalesce(r.covered_until_ps, p.start_ps) AS gap_start_ps,
    r.start_ps AS gap_end_ps
FROM reached AS r
INNER JOIN parents AS p ON r.parent_id = p.span_id
WHERE gap_end_ps > gap_start_ps;

INSERT INTO deductions
SELECT
    c.lane_id,
    c.op_id,
    c.launch_id,
    if(any_value(d.platform) = 'cpu', sum(c.covered_ps), 0) AS self_ps,
    sum(c.covered_ps) AS wall_ps
FROM (
    SELECT lane_id, op_id, launch_id, end_ps - start_ps AS covered_ps
    FROM parents
    WHERE lane_id IN (FROM swept_lanes)
    UNION ALL
    SELECT lane_id, op_id, launch_id, gap_start_ps - gap_end_ps FROM gaps
) AS c
LEFT JOIN devices AS d ON c.lane_id = d.device_id
GROUP BY c.lane_id, c.op_id, c.launch_id;

-- One row per stretch in which an op is innermost, or a collective is in flight. The weight counts
-- ops, computing ops and collectives in 21 bits each, as one running sum is faster than three.
CREATE VIEW pieces AS
WITH weights AS (
    SELECT
        op_id,
        CASE activity
            WHEN 'compute' THEN 1 + (1::BIGINT << 21)
            WHEN 'communication' THEN 1 + (1::BIGINT << 42)
            ELSE 1
        END AS weight
    FROM op_activities
)

SELECT s.lane_id, s.op_id, s.launch_id, s.start_ps, s.end_ps, w.weight
FROM (
    SELECT lane_id, op_id, launch_id, start_ps, end_ps
    FROM spans
    ANTI JOIN parents USING (span_id)
    WHERE lane_id IN (FROM swept_lanes) AND end_ps > start_ps
    UNION ALL
    FROM gaps
) AS s
INNER JOIN weights AS w USING (op_id)
UNION ALL
SELECT lane_id, NULL, NULL, start_ps, end_ps, 1::BIGINT << 42 FROM flights;

-- The pieces that share time with another. The others have their time to themselves.
CREATE TABLE crowded AS
SELECT *
FROM pieces
QUALIFY
    lead(start_ps) OVER (PARTITION BY lane_id ORDER BY start_ps) < end_ps
    OR start_ps < max(end_ps) OVER (
        PARTITION BY lane_id ORDER BY start_ps ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    );

-- One row per start or end of a crowded piece, with what ran in the time leading up to it.
CREATE TABLE sweep AS
WITH boundaries AS (
    SELECT
        p.lane_id,
        p.op_id,
        p.launch_id,
        if(side.is_start, p.start_ps, p.end_ps) AS at_ps,
        if(side.is_start, p.weight, -p.weight) AS change
    FROM crowded AS p
    CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (is_start)
),

running AS (
    SELECT
        *,
        coalesce(at_ps - lag(at_ps) OVER in_time, 0) AS elapsed_ps,
        (sum(change) OVER in_time)::BIGINT - change AS counts
    FROM boundaries
    WINDOW in_time AS (PARTITION BY lane_id ORDER BY at_ps ROWS UNBOUNDED PRECEDING)
)

SELECT
    lane_id,
    op_id,
    launch_id,
    at_ps,
    change > 0 AS is_start,
    elapsed_ps,
    counts,
    (counts & 2097151)::INTEGER AS running_ops
FROM running;

INSERT INTO swept_times
WITH stretches AS (
    SELECT lane_id, counts, elapsed_ps FROM sweep
    UNION ALL
    SELECT lane_id, weight, end_ps - start_ps FROM pieces
    UNION ALL
    SELECT lane_id, weight, start_ps - end_ps FROM crowded
),

states AS (
    SELECT
        lane_id,
        counts & 2097151 > 0 AS is_busy,
        (counts >> 21) & 2097151 > 0 AS is_computing,
        counts >> 42 > 0 AS is_communicating,
        sum(elapsed_ps) AS time_ps
    FROM stretches
    GROUP BY ALL
)

SELECT
    lane_id,
    sum(if(is_computing, time_ps, 0)),
    sum(if(is_communicating AND NOT is_computing, time_ps, 0)),
    sum(if(is_communicating AND is_computing, time_ps, 0)),
    sum(if(is_busy AND NOT is_communicating AND NOT is_computing, time_ps, 0))
FROM states
GROUP BY lane_id;

-- While n ops run, each loses all but 1/n of the time. A running total of that loss, read at a
-- piece's end less at its start, is what the piece loses.
INSERT INTO deductions
WITH losses AS (
    SELECT
        lane_id,
        op_id,
        launch_id,
        is_start,
        sum(if(running_ops > 1, elapsed_ps - (elapsed_ps + running_ops // 2) // running_ops, 0))
            OVER (PARTITION BY lane_id ORDER BY at_ps) AS lost_ps
    FROM sweep
)

SELECT lane_id, op_id, launch_id, 0 AS self_ps, sum(if(is_start, -lost_ps, lost_ps)) AS wall_ps
FROM losses
WHERE op_id IS NOT NULL
GROUP BY ALL
HAVING wall_ps <> 0;

DROP TABLE sweep;
