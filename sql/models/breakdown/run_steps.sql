-- One row per run and step that is not excluded, over all devices. It finds stalls and the warm-up.
--
-- A stall is one gap that is longer than a step, and three times as long as any other. Other
-- devices wait for it in a collective of the next step, so that step may be a stall too. The
-- warm-up is the first steps, if each took a quarter longer than usual for the same work, and the
-- last of them a quarter longer than any later step. If a step's work has other shapes, only its
-- extra idle time counts, as the shapes could explain more busy time.
--
-- reads: breakdown.exclusions, idle.gaps, steps.intervals, steps.ranges, steps.starts,
--   timing.devices, timing.launch_times
CREATE TABLE breakdown.run_steps AS
WITH longest AS (
    SELECT s.step_id, max(g.gap_ps) AS gap_ps
    FROM (
        SELECT device_id, start_ps, to_ps - from_ps AS gap_ps FROM idle.gaps
        UNION ALL
        SELECT device_id, start_ps, end_ps - start_ps - wall_ps
        FROM timing.launch_times
        WHERE program IS NOT NULL
    ) AS g
    ASOF INNER JOIN steps.intervals AS s ON g.device_id = s.device_id AND g.start_ps >= s.start_ps
    WHERE g.start_ps < s.until_ps
    GROUP BY s.step_id
),

on_devices AS (
    SELECT
        *,
        greatest(l.gap_ps, end_ps - main_end_ps) AS longest_ps,
        idle_ps - median(idle_ps) OVER on_device AS pause_ps,
        duration_ps - median(duration_ps) OVER on_device AS excess_ps
    FROM breakdown.exclusions
    LEFT JOIN longest AS l USING (step_id)
    WHERE reason IS NULL
    WINDOW on_device AS (PARTITION BY device_id)
),

updates AS (
    SELECT s.step_id
    FROM (FROM steps.ranges WHERE is_update) AS u
    INNER JOIN timing.devices AS d USING (host_id)
    ASOF INNER JOIN steps.starts AS s ON d.device_id = s.device_id AND u.start_ps >= s.host_ps
),

series AS (
    SELECT
        run_id,
        step,
        max(position) AS position,
        avg(duration_ps) AS step_ps,
        max(pause_ps) AS pause_ps,
        max(longest_ps) AS longest_ps,
        max(excess_ps) AS excess_ps,
        coalesce(arg_min(signature, device_id), 0) AS signature,
        arg_min(work, device_id) AS work,
        bool_and(covers_next_step) AS covers_next_step,
        bool_or(is_last) AS is_last,
        bool_or(step_id IN (FROM updates)) AS updates
    FROM on_devices
    GROUP BY run_id, step
),

compared AS (
    SELECT
        *,
        median(step_ps) OVER in_run AS usual_ps,
        pause_ps > usual_ps AS pauses,
        pauses AND longest_ps > pause_ps / 2 AND count(*) OVER in_run >= 3
        AND pause_ps > 3 * coalesce(lead(pause_ps) OVER by_pause, 0)
        AND longest_ps > 3 * coalesce(max(longest_ps) OVER others, 0)
        AND row_number() OVER by_pause = 1 AS stalls,
        CASE
            WHEN count(*) OVER same_work >= 3 THEN step_ps / median(step_ps) OVER same_work
            WHEN
                covers_next_step AND count(*) OVER same_work = 1 AND count(*) OVER in_run >= 3
                AND (NOT updates OR bool_and(updates) OVER in_run)
                THEN step_ps / usual_ps
            ELSE 1 + pause_ps / usual_ps
        END AS slowness
    FROM series
    WINDOW
        in_run AS (PARTITION BY run_id),
        same_work AS (PARTITION BY run_id, work),
        by_pause AS (PARTITION BY run_id ORDER BY pause_ps DESC, step ASC),
        others AS (by_pause ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
),

placed AS (
    SELECT
        *,
        stalls OR coalesce(lag(stalls) OVER in_order, FALSE)
        AND excess_ps > lag(pause_ps) OVER in_order / 2 AS is_stalled,
        bool_and(slowness > 1.25) OVER in_order
        AND slowness > 1.25 * max(slowness) FILTER (NOT stalls) OVER later AS ends_warmup
    FROM compared
    WINDOW
        in_order AS (PARTITION BY run_id ORDER BY position, step),
        later AS (
            PARTITION BY run_id ORDER BY position, step
            ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
        )
)

SELECT
    run_id, step, position, signature, pauses, updates, is_last,
    CASE
        WHEN position < warm_position THEN 'warmup'
        WHEN is_stalled THEN 'stall'
        WHEN position = warm_position THEN 'warmup'
    END AS reason,
    if(stalls AND reason = 'stall', pause_ps, NULL) AS stall_ps
FROM (
    SELECT *, max(position) FILTER (ends_warmup) OVER (PARTITION BY run_id) AS warm_position
    FROM placed
);
