-- One row per device and annotated step. A step lasts from its first device op to the next step's.
-- So a step is not steady when the next one compiles for once, and the last one is cut off. A step
-- that is the only one lasts until the slowest device has done it.
--
-- reads: contract.blind_spots, contract.step_marks, steps.annotated, steps.compilations,
--   steps.compile_waits, steps.launch_steps, timing.devices, timing.launch_times
-- when: FROM contract.step_marks
CREATE TABLE steps.device_steps (
    run_id VARCHAR,
    device_id INTEGER,
    position BIGINT,
    step BIGINT,
    name VARCHAR,
    status VARCHAR,
    start_ps BIGINT,
    duration_ps BIGINT,
    busy_ps BIGINT,
    between_ps BIGINT,
    compile_ps BIGINT
);

INSERT INTO steps.device_steps BY NAME
WITH worked AS (
    SELECT
        s.device_id,
        s.position,
        min(l.start_ps) AS start_ps,
        max(l.end_ps) AS end_ps,
        sum(l.wall_ps) AS busy_ps
    FROM steps.launch_steps AS s
    INNER JOIN timing.launch_times AS l USING (launch_id)
    GROUP BY ALL
),

-- A compilation delays the step that it is in or, between steps, the one that follows.
compiled AS (
    SELECT DISTINCT c.host_id, a.position
    FROM steps.compilations AS c
    ASOF INNER JOIN steps.annotated AS a ON c.host_id = a.host_id AND c.start_ps <= a.end_ps
    WHERE (c.step IS NOT NULL OR a.position > 1) AND NOT c.recurs
),

counted AS (
    SELECT host_id, count(*) AS steps FROM steps.annotated GROUP BY ALL
),

-- Steps that are followed by one of another kind, such as an evaluation, unless all are.
interrupted AS (
    SELECT host_id, position
    FROM (
        SELECT DISTINCT a.host_id, a.position
        FROM contract.step_marks AS m
        ASOF INNER JOIN steps.annotated AS a ON m.host_id = a.host_id AND m.start_ps >= a.start_ps
        WHERE m.name <> a.name AND m.step_num IS NOT NULL AND m.start_ps >= a.end_ps
    )
    INNER JOIN counted USING (host_id)
    QUALIFY count(*) OVER (PARTITION BY host_id) < steps - 1
),

periods AS (
    SELECT
        w.*,
        a.run_id,
        a.step,
        a.name,
        CASE
            WHEN n.steps = 1 THEN max(w.end_ps - w.start_ps) OVER (PARTITION BY a.run_id)
            WHEN lead(position) OVER in_order = position + 1
                THEN lead(w.start_ps) OVER in_order - w.start_ps
        END AS period_ps,
        coalesce(lag(w.end_ps) OVER in_order, w.start_ps) AS since_ps,
        c.position IS NOT NULL OR lead(c.position) OVER in_order IS NOT NULL AS compiles,
        i.position IS NOT NULL AS is_mixed
    FROM worked AS w
    INNER JOIN timing.devices USING (device_id)
    INNER JOIN steps.annotated AS a USING (host_id, position)
    INNER JOIN counted AS n USING (host_id)
    LEFT JOIN compiled AS c USING (host_id, position)
    LEFT JOIN interrupted AS i USING (host_id, position)
    WINDOW in_order AS (PARTITION BY device_id ORDER BY position)
),

-- A step beside a blind spot may have lost its first ops, so its start is not known either.
timed AS (
    SELECT p.* REPLACE (if(b.lane_id IS NULL, p.period_ps, NULL) AS period_ps)
    FROM periods AS p
    LEFT JOIN contract.blind_spots AS b
        ON
            p.device_id = b.lane_id
            AND b.start_ps < p.start_ps + p.period_ps AND b.end_ps > p.since_ps
    QUALIFY row_number() OVER (PARTITION BY p.device_id, p.position) = 1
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
    FROM (
        SELECT o.* FROM timing.launch_times AS o ANTI JOIN steps.launch_steps USING (launch_id)
    ) AS l
    ASOF INNER JOIN timed AS t ON l.device_id = t.device_id AND l.start_ps >= t.start_ps
    WHERE t.period_ps IS NULL OR l.start_ps < t.start_ps + t.period_ps
    GROUP BY ALL
),

waited AS (
    SELECT t.device_id, t.position, sum(c.recurring_ps) AS compile_ps
    FROM steps.compile_waits AS c
    ASOF INNER JOIN timed AS t ON c.device_id = t.device_id AND c.start_ps >= t.start_ps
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
    coalesce(b.between_ps, 0) AS between_ps,
    coalesce(c.compile_ps, 0) AS compile_ps
FROM timed AS t
LEFT JOIN waited AS c USING (device_id, position)
LEFT JOIN in_between AS b USING (device_id, position)
LEFT JOIN warmed_up AS w USING (device_id);
