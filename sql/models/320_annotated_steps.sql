-- when: steps

-- An annotation times dispatch, not work. So each launch is followed back from thread to thread,
-- through producer/consumer links, to the moment at which the program asked for it.
INSERT INTO launch_steps
WITH RECURSIVE annotated_lines AS (
    SELECT DISTINCT line_id FROM annotated_steps
),

origins AS (
    SELECT launch_id, origin_line_id AS line_id, origin_ps AS at_ps
    FROM launch_times
    WHERE origin_ps IS NOT NULL
),

linked AS MATERIALIZED (
    SELECT
        k.host_id,
        k.producer_type,
        k.consumer_type,
        e.line_id,
        e.start_ps,
        e.duration_ps,
        e.producer_id,
        e.consumer_id
    FROM events AS e
    INNER JOIN kinds AS k USING (kind_id)
    WHERE
        k.platform = 'host' AND NOT regexp_matches(k.name, '^(end: |ThreadpoolListener)')
        AND (k.producer_type IS NOT NULL OR k.consumer_type IS NOT NULL)
),

hops AS MATERIALIZED (
    SELECT
        c.line_id,
        c.consumer_type,
        c.start_ps,
        c.start_ps + c.duration_ps AS end_ps,
        arg_min(p.line_id, p.start_ps) AS from_line_id,
        min(p.start_ps) AS from_ps
    FROM linked AS c
    INNER JOIN linked AS p
        ON c.host_id = p.host_id
            AND c.consumer_type = p.producer_type
            AND c.consumer_id = p.producer_id
    WHERE c.line_id NOT IN (FROM annotated_lines) AND p.start_ps <= c.start_ps
    GROUP BY ALL
),

moments AS (
    SELECT line_id, at_ps FROM origins
    UNION
    SELECT from_line_id, from_ps FROM hops
),

-- What caused each moment: the producer behind the innermost consumer around it.
causes AS MATERIALIZED (
    SELECT
        m.line_id,
        m.at_ps,
        arg_max(h.from_line_id, h.start_ps) AS from_line_id,
        arg_max(h.from_ps, h.start_ps) AS from_ps
    FROM moments AS m
    INNER JOIN (SELECT DISTINCT line_id, consumer_type FROM hops) AS t USING (line_id)
    ASOF INNER JOIN hops AS h
        ON m.line_id = h.line_id AND t.consumer_type = h.consumer_type AND m.at_ps >= h.start_ps
    WHERE m.at_ps <= h.end_ps
    GROUP BY m.line_id, m.at_ps
),

walk AS (
    SELECT launch_id, line_id, at_ps, 0 AS depth FROM origins
    UNION ALL
    SELECT w.launch_id, c.from_line_id, c.from_ps, w.depth + 1
    FROM walk AS w
    INNER JOIN causes AS c USING (line_id, at_ps)
    WHERE w.depth < 12
),

dispatched AS (
    SELECT launch_id, l.device_id, d.host_id, arg_max(w.at_ps, w.depth) AS at_ps
    FROM walk AS w
    INNER JOIN launch_times AS l USING (launch_id)
    INNER JOIN devices AS d USING (device_id)
    GROUP BY ALL
)

SELECT d.launch_id, d.device_id, a.position
FROM dispatched AS d
ASOF INNER JOIN annotated_steps AS a ON d.host_id = a.host_id AND d.at_ps >= a.start_ps
WHERE d.at_ps <= a.end_ps;

-- A step lasts from its first device op to the next step's. So a step is not steady when the
-- next one compiles, and the last one is cut off.
INSERT INTO device_steps
WITH worked AS (
    SELECT
        s.device_id,
        s.position,
        min(l.start_ps) AS start_ps,
        max(l.end_ps) AS end_ps,
        sum(l.wall_ps) AS busy_ps
    FROM launch_steps AS s
    INNER JOIN launch_times AS l USING (launch_id)
    GROUP BY ALL
),

-- A compilation delays the step that it is in or, between steps, the one that follows.
compiled AS (
    SELECT DISTINCT c.host_id, a.position
    FROM compilations AS c
    ASOF INNER JOIN annotated_steps AS a ON c.host_id = a.host_id AND c.start_ps <= a.end_ps
    WHERE c.step IS NOT NULL OR a.position > 1
),

-- Steps that are followed by one of another kind, such as an evaluation, unless all are.
interrupted AS (
    SELECT host_id, position
    FROM (
        SELECT DISTINCT a.host_id, a.position
        FROM step_marks AS m
        ASOF INNER JOIN annotated_steps AS a ON m.host_id = a.host_id AND m.start_ps >= a.start_ps
        WHERE m.name <> a.name AND m.step_num IS NOT NULL AND m.start_ps >= a.end_ps
    )
    INNER JOIN (SELECT host_id, count(*) AS steps FROM annotated_steps GROUP BY ALL) USING (host_id)
    QUALIFY count(*) OVER (PARTITION BY host_id) < steps - 1
),

timed AS (
    SELECT
        w.*,
        a.run_id,
        a.step,
        a.name,
        CASE
            WHEN lead(position) OVER in_order = position + 1 THEN lead(w.start_ps) OVER in_order
        END
        - w.start_ps AS period_ps,
        c.position IS NOT NULL OR lead(c.position) OVER in_order IS NOT NULL AS compiles,
        i.position IS NOT NULL AS is_mixed
    FROM worked AS w
    INNER JOIN devices USING (device_id)
    INNER JOIN annotated_steps AS a USING (host_id, position)
    LEFT JOIN compiled AS c USING (host_id, position)
    LEFT JOIN interrupted AS i USING (host_id, position)
    WINDOW in_order AS (PARTITION BY device_id ORDER BY position)
),

whole AS (
    SELECT
        *,
        median(period_ps) OVER (PARTITION BY device_id) AS usual_ps,
        count(*) OVER (PARTITION BY device_id) AS steps
    FROM timed
    WHERE period_ps >= 0 AND NOT compiles AND NOT is_mixed
),

warmed_up AS (
    SELECT device_id, min(position) AS position
    FROM whole
    WHERE period_ps <= 1.25 * usual_ps OR steps < 3
    GROUP BY device_id
),

in_between AS (
    SELECT t.device_id, t.position, sum(l.wall_ps) AS between_ps
    FROM (SELECT o.* FROM launch_times AS o ANTI JOIN launch_steps USING (launch_id)) AS l
    ASOF INNER JOIN timed AS t ON l.device_id = t.device_id AND l.start_ps >= t.start_ps
    GROUP BY ALL
)

SELECT
    t.run_id,
    t.device_id,
    t.position,
    t.step,
    t.name,
    CASE
        WHEN t.compiles THEN 'compile'
        WHEN t.period_ps IS NULL OR t.period_ps < 0 THEN 'cut'
        WHEN t.is_mixed THEN 'mixed'
        WHEN t.position < w.position THEN 'warmup'
        ELSE 'steady'
    END AS status,
    t.start_ps,
    if(t.period_ps >= 0, t.period_ps, t.end_ps - t.start_ps) AS duration_ps,
    t.busy_ps,
    coalesce(b.between_ps, 0) AS between_ps
FROM timed AS t
LEFT JOIN in_between AS b USING (device_id, position)
LEFT JOIN warmed_up AS w USING (device_id);
