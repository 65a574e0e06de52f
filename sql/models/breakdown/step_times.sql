-- One row per device and step, with its times. It `is_inconsistent` if its ops take longer than it
-- does, or a class has negative time, by more than rounding explains.
--
-- reads: breakdown.classes, steps.intervals
CREATE TABLE breakdown.step_times AS
WITH worked AS (
    SELECT step_id, sum(time_ps)::BIGINT AS worked_ps, min(time_ps) AS least_ps
    FROM breakdown.classes
    GROUP BY step_id
)

SELECT
    s.*,
    s.end_ps - s.start_ps AS duration_ps,
    least(coalesce(w.worked_ps, 0), duration_ps) AS busy_ps,
    duration_ps - busy_ps AS idle_ps,
    coalesce(greatest(w.worked_ps - duration_ps, -w.least_ps) > 1000 + duration_ps / 1e5, FALSE)
        AS is_inconsistent
FROM steps.intervals AS s
LEFT JOIN worked AS w USING (step_id);
