-- One row per step and event that makes it unlike the others: a compilation, a program's first run,
-- a following step of another kind, or a blind spot.
--
-- reads: contract.blind_spots, steps.compilations, steps.contents, steps.mixed_steps,
--   steps.work_items, timing.devices
CREATE TABLE steps.disturbances AS
WITH compilations AS (
    SELECT d.device_id, c.start_ps, c.start_ps + c.duration_ps AS end_ps
    FROM steps.compilations AS c
    INNER JOIN timing.devices AS d USING (host_id)
    WHERE NOT c.recurs
),

first_runs AS (
    SELECT c.device_id, b.start_ps
    FROM compilations AS c
    ASOF INNER JOIN (FROM steps.work_items WHERE is_main) AS b
        ON c.device_id = b.device_id AND c.start_ps <= b.host_ps
)

SELECT s.step_id, 'compile' AS what
FROM steps.contents AS s
ASOF INNER JOIN compilations AS c ON s.device_id = c.device_id AND s.host_ps < c.end_ps
WHERE c.start_ps < coalesce(s.next_host_ps, s.last_host_ps)
UNION
SELECT s.step_id, 'first run'
FROM first_runs AS f
ASOF INNER JOIN steps.contents AS s ON f.device_id = s.device_id AND f.start_ps >= s.start_ps
WHERE f.start_ps < s.main_end_ps
UNION
SELECT step_id, 'mixed'
FROM steps.contents
SEMI JOIN steps.mixed_steps USING (host_id, position)
WHERE basis = 'step' AND next_ps IS NOT NULL
UNION
-- A step just after a blind spot may have lost its first ops.
SELECT s.step_id, 'blind spot'
FROM (
    SELECT
        *,
        least(lag(main_end_ps) OVER (PARTITION BY device_id ORDER BY position), start_ps)
            AS since_ps
    FROM steps.contents
) AS s
INNER JOIN contract.blind_spots AS b
    ON
        s.device_id = b.lane_id AND s.since_ps <= b.end_ps
        AND b.start_ps < coalesce(s.next_ps, s.main_end_ps);
