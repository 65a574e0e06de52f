-- One row per execution of the main program: the one that the user named, or else the one that
-- holds at least 80% of the busy time.
--
-- reads: _runs, contract.blind_spots, contract.programs, steps.busy_times, steps.compilations,
--   steps.named_by_user, steps.program_launches, steps.programs, timing.devices
CREATE TABLE steps.executions AS
WITH main_program AS (
    SELECT run_id, p.program, p.variant
    FROM (
        SELECT *, sum(wall_ps) OVER (PARTITION BY run_id, program, program_number) AS whole_ps
        FROM steps.programs
    ) AS p
    INNER JOIN _runs AS r USING (run_id)
    INNER JOIN steps.busy_times AS b USING (run_id)
    LEFT JOIN (SELECT DISTINCT program, alias FROM contract.programs) AS a USING (program)
    WHERE CASE
            WHEN r.given_program IS NOT NULL AND run_id NOT IN (FROM steps.named_by_user)
                THEN r.given_program IN (p.program, p.program_id::VARCHAR, a.alias)
            ELSE p.whole_ps >= 0.8 * b.busy_ps
        END
),

numbered AS (
    SELECT
        l.run_id,
        l.launch_id,
        l.device_id,
        l.program,
        l.program_number,
        l.start_ps,
        l.end_ps,
        l.wall_ps,
        l.span_count,
        row_number() OVER (PARTITION BY l.device_id ORDER BY l.start_ps, l.launch_id) - 1 AS step
    FROM steps.program_launches AS l
    SEMI JOIN main_program USING (run_id, program, variant)
),

usual AS (
    SELECT
        device_id,
        count(*) AS executions,
        median(wall_ps) AS wall_ps,
        -quantile_disc(-span_count, 0.5) AS span_count
    FROM numbered
    GROUP BY device_id
),

warmed_up AS (
    SELECT n.device_id, min(n.step) AS step
    FROM numbered AS n
    INNER JOIN usual AS u USING (device_id)
    WHERE n.wall_ps <= 1.25 * u.wall_ps OR u.executions < 3
    GROUP BY n.device_id
),

-- Those next to a blind spot, which like the capture's edges may have cut them.
exposed AS (
    SELECT DISTINCT n.launch_id
    FROM (
        SELECT
            *,
            coalesce(lag(end_ps) OVER in_order, start_ps) AS since_ps,
            coalesce(lead(start_ps) OVER in_order, end_ps) AS until_ps
        FROM numbered
        WHERE device_id IN (SELECT s.lane_id FROM contract.blind_spots AS s)
        WINDOW in_order AS (PARTITION BY device_id ORDER BY step)
    ) AS n
    INNER JOIN contract.blind_spots AS b
        ON n.device_id = b.lane_id AND n.since_ps <= b.end_ps AND n.until_ps >= b.start_ps
),

compiled AS (
    SELECT DISTINCT d.device_id, program_letters(c.program) AS program
    FROM steps.compilations AS c
    INNER JOIN timing.devices AS d USING (host_id)
)

SELECT
    n.* EXCLUDE (span_count, end_ps),
    CASE
        WHEN
            (n.step IN (0, u.executions - 1) OR n.launch_id IN (FROM exposed))
            AND n.span_count < u.span_count
            THEN 'cut'
        WHEN n.step = 0 AND u.executions > 2 AND c.program IS NOT NULL THEN 'compile'
        WHEN n.step < w.step THEN 'warmup'
        ELSE 'steady'
    END AS status
FROM numbered AS n
INNER JOIN usual AS u USING (device_id)
INNER JOIN warmed_up AS w USING (device_id)
LEFT JOIN compiled AS c
    ON n.device_id = c.device_id AND c.program = program_letters(n.program);
