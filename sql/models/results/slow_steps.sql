-- One row per step that stalls, or that counts and is slow: longer than the median by a quarter,
-- and by five times the steps' spread. A part or an op is named if it holds half of the extra time.
-- On a CPU, the usual work taking longer is the machine's noise.
--
-- reads: _step_breakdown, breakdown.ops, breakdown.steps, breakdown.timed, contract.lanes,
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
    INNER JOIN (SELECT step_id, work FROM breakdown.timed) AS t USING (step_id)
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
        count(*) FILTER (NOT is_slow) OVER in_run AS usual_steps,
        is_on_cpu AND NOT bool_and(is_slow) OVER (PARTITION BY run_id, work) AS may_be_noise,
        step_ps - avg(step_ps) FILTER (NOT is_slow) OVER in_run AS extra_ps,
        busy_ps - avg(busy_ps) FILTER (NOT is_slow) OVER in_run AS extra_busy_ps
    FROM judged
    WHERE run_id IN (SELECT j.run_id FROM judged AS j WHERE j.is_slow)
    WINDOW in_run AS (PARTITION BY run_id)
),

pieces AS (
    SELECT run_id, step, 'part' AS level, part, NULL AS name, time_ps FROM _step_breakdown
    UNION ALL
    SELECT run_id, step, 'name', part, name, time_ps FROM _step_breakdown WHERE name IS NOT NULL
    UNION ALL
    SELECT s.run_id, s.step, 'name', o.op_class, coalesce(o.display_name, o.op_name), b.wall_ps
    FROM breakdown.ops AS b
    INNER JOIN breakdown.steps AS s USING (step_id)
    INNER JOIN contract.ops AS o USING (op_id)
    WHERE s.run_id IN (SELECT j.run_id FROM steps AS j)
),

excesses AS (
    SELECT
        run_id, step, s.is_slow, p.level, p.part, p.name,
        sum(p.time_ps) / s.devices AS own_ps,
        own_ps - coalesce(
            sum(own_ps) FILTER (NOT s.is_slow) OVER (PARTITION BY run_id, p.level, p.part, p.name)
            / s.usual_steps,
            0
        ) AS excess_ps
    FROM pieces AS p
    INNER JOIN steps AS s USING (run_id, step)
    GROUP BY run_id, step, s.is_slow, s.devices, s.usual_steps, p.level, p.part, p.name
),

-- A step lasts until the next one's first op, so it holds what the host did to begin that one.
beginnings AS (
    SELECT t.run_id, t.step, sum(g.to_ps - greatest(g.from_ps, a.start_ps)) AS next_ps
    FROM (FROM idle.gaps WHERE NOT is_brief(to_ps - from_ps)) AS g
    ASOF INNER JOIN breakdown.timed AS t ON g.device_id = t.device_id AND g.start_ps >= t.start_ps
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
    WHERE is_slow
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
