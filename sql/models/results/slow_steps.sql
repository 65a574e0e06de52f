-- One row per stall, and per steady step that is longer than the median by a quarter and by five
-- times the steps' spread. A part or an op is named if it holds half of the extra time. On a CPU, a
-- step whose usual work only took longer is left out, as that is the machine's noise.
--
-- reads: _step_breakdown, breakdown.ops, breakdown.step_times, breakdown.steps, contract.lanes,
--   contract.ops, idle.gaps, steps.annotated
-- when: FROM breakdown.steps
INSERT INTO _slow_steps BY NAME
WITH series AS (
    SELECT
        run_id,
        step,
        avg(duration_ps) AS step_ps,
        avg(busy_ps) AS busy_ps,
        count(*) AS devices,
        bool_or(status = 'stall') AS stalls,
        bool_and(l.platform = 'cpu') AS is_on_cpu,
        min(t.work) AS work
    FROM breakdown.steps
    INNER JOIN (SELECT step_id, work FROM breakdown.step_times) AS t USING (step_id)
    INNER JOIN (SELECT lane_id AS device_id, platform FROM contract.lanes) AS l USING (device_id)
    WHERE status IN ('steady', 'stall')
    GROUP BY run_id, step
),

judged AS MATERIALIZED (
    SELECT
        *,
        quantile_disc(step_ps, 0.5) OVER in_run AS median_ps,
        stalls OR count(*) OVER in_run >= 4
        AND step_ps - median_ps > greatest(median_ps / 4, 5 * 1.4826 * mad(step_ps) OVER in_run)
            AS is_slow
    FROM series
    WINDOW in_run AS (PARTITION BY run_id)
),

steps AS MATERIALIZED (
    SELECT
        *,
        sum((NOT is_slow)::INTEGER) OVER in_run AS usual_steps,
        is_on_cpu AND NOT bool_and(is_slow) OVER (PARTITION BY run_id, work) AS may_be_noise,
        step_ps - avg(step_ps) FILTER (NOT is_slow) OVER in_run AS extra_ps,
        busy_ps - avg(busy_ps) FILTER (NOT is_slow) OVER in_run AS extra_busy_ps
    FROM judged
    WHERE run_id IN (SELECT j.run_id FROM judged AS j WHERE j.is_slow)
    WINDOW in_run AS (PARTITION BY run_id)
),

-- The steps that are not slow are added up together, under a slow_step of NULL.
sides AS (
    SELECT run_id, step, if(is_slow, step, NULL) AS slow_step, devices, usual_steps FROM steps
),

parts AS MATERIALIZED (
    SELECT run_id, s.slow_step, s.devices, s.usual_steps, b.part, b.name, sum(b.time_ps) AS time_ps
    FROM _step_breakdown AS b
    INNER JOIN sides AS s USING (run_id, step)
    GROUP BY ALL
),

ops AS (
    SELECT s.slow_step, s.devices, s.usual_steps, b.op_id, sum(b.wall_ps) AS time_ps
    FROM breakdown.ops AS b
    INNER JOIN (FROM breakdown.steps INNER JOIN sides USING (run_id, step)) AS s USING (step_id)
    GROUP BY ALL
),

pieces AS MATERIALIZED (
    SELECT * EXCLUDE (devices, time_ps), sum(time_ps) / devices AS own_ps
    FROM (
        SELECT * REPLACE (NULL AS name), 'part' AS level FROM parts
        UNION ALL BY NAME
        SELECT *, 'name' AS level FROM parts WHERE name IS NOT NULL
        UNION ALL BY NAME
        SELECT
            b.* EXCLUDE (op_id), o.run_id, 'name' AS level, o.op_class AS part,
            coalesce(o.display_name, o.op_name) AS name
        FROM ops AS b
        INNER JOIN contract.ops AS o USING (op_id)
    )
    GROUP BY run_id, slow_step, devices, usual_steps, level, part, name
),

excesses AS (
    SELECT
        p.run_id, p.slow_step AS step, p.level, p.part, p.name,
        p.own_ps - coalesce(u.own_ps / p.usual_steps, 0) AS excess_ps
    FROM pieces AS p
    LEFT JOIN (
        SELECT run_id, level, part, name, sum(own_ps) AS own_ps
        FROM pieces
        WHERE slow_step IS NULL
        GROUP BY ALL
    ) AS u
        ON
            p.run_id = u.run_id AND p.level = u.level AND p.part IS NOT DISTINCT FROM u.part
            AND p.name IS NOT DISTINCT FROM u.name
    WHERE p.slow_step IS NOT NULL
),

-- A step lasts until the next one's first op, so it holds what the host did to begin that one.
beginnings AS (
    SELECT t.run_id, t.step, sum(g.to_ps - greatest(g.from_ps, a.start_ps)) AS next_ps
    FROM (FROM idle.gaps WHERE NOT is_brief(to_ps - from_ps)) AS g
    ASOF INNER JOIN breakdown.step_times AS t
        ON g.device_id = t.device_id AND g.start_ps >= t.start_ps
    INNER JOIN steps.annotated AS a ON t.host_id = a.host_id AND t.position + 1 = a.position
    WHERE t.basis = 'step' AND g.to_ps > a.start_ps
    GROUP BY t.run_id, t.step
),

largest AS (
    SELECT
        run_id,
        step,
        max({ 'ps': excess_ps, 'part': part }) FILTER (level = 'part') AS top_part,
        max({ 'ps': excess_ps, 'name': name }) FILTER (level = 'name') AS top_name
    FROM excesses
    GROUP BY run_id, step
)

SELECT
    run_id,
    step,
    round(s.extra_ps) AS extra_ps,
    CASE
        WHEN 2 * top_part['ps'] > s.extra_ps THEN top_part['part']
        WHEN 2 * s.extra_busy_ps > s.extra_ps THEN 'busy'
    END AS part,
    if(2 * top_name['ps'] > s.extra_ps, top_name['name'], NULL) AS name,
    coalesce(2 * b.next_ps / s.devices > s.extra_ps AND 2 * s.extra_busy_ps < s.extra_ps, FALSE)
        AS is_as_next_begins
FROM steps AS s
INNER JOIN largest USING (run_id, step)
LEFT JOIN beginnings AS b USING (run_id, step)
WHERE s.extra_ps > 0 AND NOT (s.may_be_noise AND 2 * s.extra_busy_ps > s.extra_ps);
