-- One row per device that others waited for, and reason.
--
-- reads: breakdown.steps, breakdown.waits, timing.devices
-- when: FROM breakdown.waits
INSERT INTO _late_arrivals BY NAME
WITH shares AS (
    SELECT d.run_id, coalesce(min(s.steps), count(*)) AS device_steps
    FROM timing.devices AS d
    LEFT JOIN (SELECT DISTINCT run_id, steps FROM breakdown.steps) AS s USING (run_id)
    GROUP BY d.run_id
)

SELECT
    run_id,
    w.late_id AS device_id,
    w.cause,
    w.name,
    sum(w.rounds) AS rounds,
    sum(w.wait_ps) / s.device_steps AS wait_ps
FROM breakdown.waits AS w
INNER JOIN shares AS s USING (run_id)
WHERE w.late_id IS NOT NULL
GROUP BY run_id, w.late_id, w.cause, w.name, s.device_steps
HAVING sum(w.wait_ps) > 0;
